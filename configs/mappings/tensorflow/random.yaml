- op: RandomUniform
  to: tensorflow.Random
  properties: {distribution: uniform, dtype: {attribute: dtype, adapter: tensorflow_dtype}}
  attributes: [seed, seed2]

- op: RandomStandardNormal
  to: tensorflow.Random
  properties: {distribution: normal, dtype: {attribute: dtype, adapter: tensorflow_dtype}}
  attributes: [seed, seed2]

- op: TruncatedNormal
  to: tensorflow.Random
  properties: {distribution: truncated_normal, dtype: {attribute: dtype, adapter: tensorflow_dtype}}
  attributes: [seed, seed2]

- op: RandomPoisson
  to: tensorflow.Random
  properties: {distribution: poisson, dtype: {attribute: dtype, adapter: tensorflow_dtype}}
  attributes: [seed, seed2]

- op: RandomPoissonV2
  to: tensorflow.Random
  properties:
    distribution: poisson
    dtype: {attribute: dtype, adapter: tensorflow_dtype, default: int64}
  attributes: [seed, seed2]

- op: RandomUniformInt
  shapes: "[_], [], []"
  to: tensorflow.Random
  properties: {distribution: integer}
  attributes: [seed, seed2]
  ignore: [Tout]

- {op: RandomGamma, to: tensorflow.Random, properties: {distribution: gamma}, attributes: [seed, seed2]}

- op: RandomShuffle
  expand:
    - {name: rows, to: shape_of, inputs: [0], properties: {end: 1}}
    - name: order
      to: tensorflow.Random
      inputs: [rows]
      properties: {distribution: permutation, dtype: int64}
      attributes: [seed, seed2]
    - {to: gather, inputs: [0, order]}

- op: Multinomial
  shapes: "[_, _], []"
  to: tensorflow.Multinomial
  properties: {samples: {input: 1}, dtype: {attribute: output_dtype, adapter: tensorflow_dtype}}
  attributes: [seed, seed2]
