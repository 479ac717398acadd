# The ops that have left the plugin that release 0.1 had them in: by that plugin, and by the one that
# holds them now. A config's `prefer` that names the first still prefers these ops.
ops_control:
  dialect_onnx: [onnx.Scan8]
  ops_autodiff: [gradient_fit, gradient_one, gradient_sum, gradient_zero]
ops_elementwise:
  dialect_onnx: [onnx.Cast, onnx.Gelu, onnx.Mod]
  ops_shape: [identity]
ops_image:
  dialect_onnx: [onnx.MaxPool]
  ops_nn: [max_pool_gradient, max_pool_indices, max_unpool]
ops_indexing:
  ops_reduce: [cumprod, cumsum]
  ops_shape: [center_crop_pad, check_not_negative, depth_to_space, space_to_depth]
  ops_transformer: [update_cache]
ops_linalg: {}
ops_math:
  dialect_onnx: [onnx.AxisBroadcast, onnx.BitShift, onnx.PRelu]
  ops_elementwise: [acosh, asinh, atanh, bitwise_and, bitwise_not, bitwise_or, bitwise_xor, celu,
    cosh, is_inf, is_nan, mish, prelu, selu, shift_left, shift_right, shrink, sinh, tan]
  ops_reduce: [hardmax]
ops_microsoft:
  dialect_microsoft: [microsoft.Activation, microsoft.BiasSoftmax, microsoft.FusedMatMul,
    microsoft.GatherBlockQuantized, microsoft.MatMulNBits, microsoft.MoveChannels,
    microsoft.QAttention, microsoft.QEmbedLayerNormalization, microsoft.QGemm,
    microsoft.QLinearConcat, microsoft.QLinearSoftmax, microsoft.RecurrentWeights]
ops_nd4j:
  dialect_nd4j: [_sigmoidderivative, _softmaxderivative, _tanhderivative, add_scalar, broadcastadd,
    broadcastcopy, broadcastdiv, broadcastmul, broadcastrdiv, broadcastrsub, broadcastsub, car, cas,
    conv1d, conv2d, cosinedistance, cosinesimilarity, cube, deconv2d, depthwise_conv2d, div_scalar,
    equals_scalar, euclidean, fmod_scalar, gradientbackwards, greaterthan_scalar,
    greaterthanorequal_scalar, hard_sigmoidderivative, hardtanhderivative, iamax, imax, imin,
    leakyreluderivative, lessthan_scalar, lessthanorequal_scalar, manhattan, match_condition,
    match_condition_transform, max, max_scalar, maxout, min, min_scalar, mmul, mul_scalar, norm1,
    norm2, notequals_scalar, onehot, prod, rationaltanh, rdiv, rdiv_scalar, remainder_scalar, rsub,
    rsub_scalar, sequence_mask, set, sigmoidderivative, softmaxderivative, splitv, stabilize, std,
    step, sub_scalar, sum, tanhderivative, tensorMmul, timesoneminus, var]
  dialect_onnx: [onnx.TileAxis]
  ops_losses: [absolute_difference_loss, cosine_distance_loss, cosine_proximity, hinge, hinge_loss,
    huber_loss, kl_divergence, l1, l2, log_loss, mcxent, mean_absolute_error,
    mean_absolute_percentage_error, mean_pairwssqerr_loss, mean_sqerr_loss,
    mean_squared_logarithmic_error, mse, poisson, sigm_cross_entropy_loss,
    softmax_cross_entropy_loss, squared_hinge, xent]
ops_nn:
  dialect_onnx: [onnx.Dropout, onnx.LayerNormalization]
  ops_normalization: [batch_norm, layer_norm]
  ops_transformer: [attention]
ops_normalization:
  dialect_microsoft: [microsoft.EmbedLayerNormalization, microsoft.GroupNorm,
    microsoft.SkipLayerNormalization, microsoft.SkipSimplifiedLayerNormalization]
  dialect_onnx: [onnx.BatchNormalization, onnx.NegativeLogLikelihoodLoss,
    onnx.SoftmaxCrossEntropyLoss]
  ops_nn: [global_lp_pool, lp_pool]
ops_quantization: {}
ops_reduce:
  dialect_onnx: [flat_softmax, onnx.Reduce]
  ops_nn: [global_pool]
ops_shape:
  dialect_onnx: [onnx.Transpose]
  ops_indexing: [gather, gather_elements]
ops_signal:
  dialect_onnx: [onnx.MelWeightMatrix]
ops_tensor_list:
  ops_control: [container_fill, container_sum, list_clear, list_concat, list_get, list_length,
    list_new, list_resize, list_scatter, list_set, list_split, list_stack]
ops_tensorflow_array:
  dialect_tensorflow: [tensorflow.DepthToSpace, tensorflow.Diag, tensorflow.DiagPart,
    tensorflow.DynamicPartition, tensorflow.DynamicStitch, tensorflow.Gather, tensorflow.IdentityN,
    tensorflow.InvertPermutation, tensorflow.ListDiff, tensorflow.MatrixBandPart,
    tensorflow.MatrixDiag, tensorflow.MatrixDiagPart, tensorflow.MatrixSetDiag,
    tensorflow.MirrorPad, tensorflow.Pack, tensorflow.PreventGradient, tensorflow.Reverse,
    tensorflow.ShapeN, tensorflow.Slice, tensorflow.SpaceToDepth, tensorflow.SparseToDense,
    tensorflow.Squeeze, tensorflow.StridedSlice, tensorflow.StringJoin,
    tensorflow.TensorStridedSliceUpdate, tensorflow.Unique, tensorflow.Unpack, tensorflow.ZerosLike]
  ops_autodiff: [stop_gradient]
  ops_shape: [batch_to_space, common_shape, ensure_shape, roll, space_to_batch]
ops_tensorflow_math:
  dialect_tensorflow: [tensorflow.Equal, tensorflow.Mean, tensorflow.Multinomial, tensorflow.Random,
    tensorflow.RandomKey, tensorflow.Select, tensorflow.Shift]
  ops_elementwise: [atan2, bessel_i0e, bessel_i1e, betainc, check_finite, digamma, erfc, erfinv,
    expm1, floor_div, igamma, igammac, lgamma, log1p, ndtri, next_after, polygamma,
    population_count, reinterpret, truncate_div, zeta]
  ops_indexing: [bincount, histogram, in_top_k, search_sorted, segment_reduce]
  ops_linalg: [cross]
  ops_losses: [sparse_softmax_cross_entropy]
  ops_quantization: [fake_quantize]
  ops_shape: [linspace]
ops_tensorflow_nn:
  dialect_tensorflow: [tensorflow.BiasAdd, tensorflow.BlockLSTM, tensorflow.Conv,
    tensorflow.ConvBackpropFilter, tensorflow.ConvBackpropInput, tensorflow.CropAndResize,
    tensorflow.Dilation2D, tensorflow.ExtractPatches, tensorflow.FusedBatchNorm,
    tensorflow.GRUBlockCell, tensorflow.LRN, tensorflow.LSTMBlockCell, tensorflow.MaxPoolWithArgmax,
    tensorflow.NonMaxSuppression, tensorflow.Pool, tensorflow.ResizeArea, tensorflow.ResizeBicubic,
    tensorflow.ResizeBilinear, tensorflow.ResizeNearestNeighbor, tensorflow.ScaleAndTranslate]
  ops_image: [adjust_contrast, adjust_hue, adjust_saturation, hsv_to_rgb, rgb_to_hsv]
ops_text:
  dialect_onnx: [onnx.StringNormalizer, onnx.TfIdfVectorizer]
ops_training:
  dialect_onnx: [onnx.Adagrad, onnx.Adam, onnx.Momentum]
  ops_optimizers: [adagrad_update, adam_update, momentum_update]
  ops_random: [random_bernoulli, random_categorical, random_normal, random_normal_like,
    random_uniform, random_uniform_like]
ops_transformer:
  dialect_microsoft: [microsoft.Attention, microsoft.GroupQueryAttention,
    microsoft.MultiHeadAttention, microsoft.RotaryEmbedding]
  dialect_onnx: [modify_by_graph, onnx.Attention, onnx.FlexAttention]
  ops_nn: [causal_convolution]
