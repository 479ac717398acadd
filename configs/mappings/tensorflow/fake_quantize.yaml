- op: FakeQuantWithMinMaxArgs
  to: fake_quantize
  inputs: [0, {attribute: min, default: -6}, {attribute: max, default: 6}]
  attributes: [num_bits, narrow_range]

- op: FakeQuantWithMinMaxVars
  shapes: "[...], [], []"
  to: fake_quantize
  attributes: [num_bits, narrow_range]

- op: FakeQuantWithMinMaxVarsPerChannel
  shapes: "[..., channels], [channels], [channels]"
  to: fake_quantize
  attributes: [num_bits, narrow_range]
