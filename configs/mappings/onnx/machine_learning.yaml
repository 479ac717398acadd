# The domain of classical machine learning, which scikit-learn's exporter writes.

- {op: ArrayFeatureExtractor, domain: ai.onnx.ml, to: onnx.ArrayFeatureExtractor}

- {op: Binarizer, domain: ai.onnx.ml, to: onnx.Binarizer, attributes: [threshold]}

- op: CategoryMapper
  domain: ai.onnx.ml
  to: onnx.CategoryMapper
  attributes: [cats_strings, cats_int64s, default_string, default_int64]

- op: FeatureVectorizer
  domain: ai.onnx.ml
  to: onnx.FeatureVectorizer
  attributes: [inputdimensions]

- op: Imputer
  domain: ai.onnx.ml
  to: onnx.Imputer
  attributes: [imputed_value_floats, imputed_value_int64s, replaced_value_float,
               replaced_value_int64]

- op: LabelEncoder
  domain: ai.onnx.ml
  to: onnx.LabelEncoder
  attributes: [classes_strings, keys_strings, values_strings, keys_int64s, values_int64s,
               keys_floats, values_floats, keys_tensor, values_tensor, default_tensor,
               default_string, default_int64, default_float]

- op: LinearClassifier
  domain: ai.onnx.ml
  to: onnx.LinearClassifier
  attributes: [post_transform, coefficients, intercepts, classlabels_ints, classlabels_strings,
               multi_class]

- op: LinearRegressor
  domain: ai.onnx.ml
  to: onnx.LinearRegressor
  attributes: [post_transform, coefficients, intercepts, targets]

- {op: Normalizer, domain: ai.onnx.ml, to: onnx.Normalizer, attributes: [norm]}

- op: OneHotEncoder
  domain: ai.onnx.ml
  to: onnx.OneHotEncoder
  attributes: [cats_strings, cats_int64s, zeros]

- op: SVMClassifier
  domain: ai.onnx.ml
  to: onnx.SVMClassifier
  attributes: [support_vectors, coefficients, rho, kernel_params, post_transform, kernel_type,
               classlabels_ints, classlabels_strings, vectors_per_class, prob_a, prob_b]

- op: SVMRegressor
  domain: ai.onnx.ml
  to: onnx.SVMRegressor
  attributes: [support_vectors, coefficients, rho, kernel_params, post_transform, kernel_type,
               n_supports, one_class]

- {op: Scaler, domain: ai.onnx.ml, to: onnx.Scaler, attributes: [offset, scale]}

- op: TreeEnsemble
  domain: ai.onnx.ml
  to: onnx.TreeEnsemble
  attributes: [nodes_modes, nodes_trueleafs, nodes_falseleafs, leaf_targetids, tree_roots,
               nodes_splits, membership_values, leaf_weights, nodes_featureids, nodes_truenodeids,
               nodes_falsenodeids, nodes_missing_value_tracks_true, post_transform, nodes_hitrates,
               aggregate_function, n_targets]

- op: TreeEnsembleClassifier
  domain: ai.onnx.ml
  to: onnx.TreeEnsembleClassifier
  attributes: [nodes_treeids, nodes_nodeids, class_treeids, class_nodeids, class_ids, nodes_values,
               nodes_values_as_tensor, nodes_hitrates_as_tensor, base_values, base_values_as_tensor,
               class_weights, class_weights_as_tensor, nodes_featureids, nodes_truenodeids,
               nodes_falsenodeids, nodes_missing_value_tracks_true, post_transform, nodes_hitrates,
               nodes_modes, classlabels_int64s, classlabels_strings]

- op: TreeEnsembleRegressor
  domain: ai.onnx.ml
  to: onnx.TreeEnsembleRegressor
  attributes: [nodes_treeids, nodes_nodeids, target_treeids, target_nodeids, target_ids,
               nodes_values, nodes_values_as_tensor, nodes_hitrates_as_tensor, base_values,
               base_values_as_tensor, target_weights, target_weights_as_tensor, nodes_featureids,
               nodes_truenodeids, nodes_falsenodeids, nodes_missing_value_tracks_true,
               post_transform, nodes_hitrates, nodes_modes, aggregate_function, n_targets]

- op: ZipMap
  domain: ai.onnx.ml
  to: onnx.ZipMap
  attributes: [classlabels_int64s, classlabels_strings]
