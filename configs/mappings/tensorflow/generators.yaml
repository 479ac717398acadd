# The ops of tf.random.Generator. They give their result, and then the generator's new state.
- {op: RngSkip, to: tensorflow.SkipDraws, inputs: [0, 2], properties: {algorithm: {input: 1}}}

- op: RngReadAndSkip
  expand:
    - {name: before, to: identity, inputs: [0]}
    - {name: after, to: tensorflow.SkipDraws, inputs: [0, 2], properties: {algorithm: {input: 1}}}
  outputs: [before, after]

- op: StatefulUniform
  expand:
    - &count {name: count, to: reduce, inputs: [2], properties: {kind: prod}}
    - &state
      name: state
      to: tensorflow.SkipDraws
      inputs: [0, count]
      properties: {algorithm: {input: 1}}
      outputs: 3
    - name: draws
      to: tensorflow.StatelessRandom
      inputs: [2, null, null, state.1, state.2]
      properties:
        distribution: uniform
        dtype: {attribute: dtype, adapter: tensorflow_dtype}
  outputs: [draws, state]

- op: StatefulStandardNormalV2
  expand:
    - *count
    - *state
    - name: draws
      to: tensorflow.StatelessRandom
      inputs: [2, null, null, state.1, state.2]
      properties:
        distribution: normal
        dtype: {attribute: dtype, adapter: tensorflow_dtype}
  outputs: [draws, state]

- op: StatefulTruncatedNormal
  expand:
    - *count
    - *state
    - name: draws
      to: tensorflow.StatelessRandom
      inputs: [2, null, null, state.1, state.2]
      properties:
        distribution: truncated_normal
        dtype: {attribute: dtype, adapter: tensorflow_dtype}
  outputs: [draws, state]

- op: StatefulUniformFullInt
  expand:
    - *count
    - *state
    - name: draws
      to: tensorflow.StatelessRandom
      inputs: [2, null, null, state.1, state.2]
      properties:
        distribution: integer
        dtype: {attribute: dtype, adapter: tensorflow_dtype, default: uint64}
  outputs: [draws, state]

- op: StatefulUniformInt
  shapes: "[_], [], [_], [], []"
  expand:
    - *count
    - *state
    - name: draws
      to: tensorflow.StatelessRandom
      inputs: [2, 3, 4, state.1, state.2]
      properties:
        distribution: integer
        dtype: {attribute: dtype, adapter: tensorflow_dtype, default: int64}
  outputs: [draws, state]
