- op: Attention
  domain: com.microsoft
  to: microsoft.Attention
  inputs: [0, 1, 2, 3, 4, 5]
  attributes: [num_heads, scale, mask_filter_value, unidirectional, qkv_hidden_sizes]
  require: {do_rotary: 0, past_present_share_buffer: 0}
  ignore: [rotary_embedding_dim]

- op: MultiHeadAttention
  domain: com.microsoft
  to: microsoft.MultiHeadAttention
  inputs: [0, 1, 2, 3, 4, 5, 6, 7]
  attributes: [num_heads, scale, mask_filter_value, unidirectional]

# The ignored attributes only concern inputs that are refused.
- op: GroupQueryAttention
  domain: com.microsoft
  to: microsoft.GroupQueryAttention
  inputs: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  attributes:
    [num_heads, kv_num_heads, scale, softcap, causal, local_window_size, do_rotary,
     rotary_interleaved, smooth_softmax]
  require: {qk_output: 0, sliding_window_cache: 0, k_quant_type: NONE, v_quant_type: NONE}
  ignore: [kv_cache_bit_width, qk_norm_epsilon, q_norm_epsilon, k_norm_epsilon]

- op: RotaryEmbedding
  domain: com.microsoft
  to: microsoft.RotaryEmbedding
  attributes: [num_heads, rotary_embedding_dim, interleaved]
  require: {is_packed_batching: 0}
  ignore: [scale]  # as ONNX Runtime does: the caches hold it

- op: EmbedLayerNormalization
  domain: com.microsoft
  to: microsoft.EmbedLayerNormalization
  attributes: [epsilon]
  ignore: [mask_index_type]

- op: SkipLayerNormalization
  domain: com.microsoft
  to: microsoft.SkipLayerNormalization
  attributes: [epsilon]

- op: SkipSimplifiedLayerNormalization
  domain: com.microsoft
  to: microsoft.SkipSimplifiedLayerNormalization
  attributes: [epsilon]

# ONNX Runtime also writes this one in the default domain.
- op: SimplifiedLayerNormalization
  to: rms_norm
  attributes: [axis, epsilon]
  require: {stash_type: 1}
- op: SimplifiedLayerNormalization
  domain: com.microsoft
  to: rms_norm
  attributes: [axis, epsilon]
  require: {stash_type: 1}

- op: GroupNorm
  domain: com.microsoft
  to: microsoft.GroupNorm
  attributes: [groups, epsilon, channels_last, activation]
