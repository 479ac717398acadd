# The fused optimisers. Like all assignments, they take the variables' values and give the new ones.
- op: [ApplyAdaMax, ResourceApplyAdaMax]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdaMax}
  ignore: [use_locking]

- op: [ApplyAdadelta, ResourceApplyAdadelta]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Adadelta}
  ignore: [use_locking]

- op: [SparseApplyAdadelta, ResourceSparseApplyAdadelta]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Adadelta, sparse: true}
  ignore: [use_locking]

- op: [ApplyAdagrad, ResourceApplyAdagrad]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Adagrad}
  attributes: [update_slots]
  ignore: [use_locking]

- op: [SparseApplyAdagrad, ResourceSparseApplyAdagrad]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Adagrad, sparse: true}
  attributes: [update_slots]
  ignore: [use_locking]

- op: [ApplyAdagradDA, ResourceApplyAdagradDA]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdagradDA}
  ignore: [use_locking]

- op: [SparseApplyAdagradDA, ResourceSparseApplyAdagradDA]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdagradDA, sparse: true}
  ignore: [use_locking]

- op: [ApplyAdagradV2, ResourceApplyAdagradV2]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdagradV2}
  attributes: [update_slots]
  ignore: [use_locking]

- op: [SparseApplyAdagradV2, ResourceSparseApplyAdagradV2]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdagradV2, sparse: true}
  attributes: [update_slots]
  ignore: [use_locking]

- op: [ApplyAdam, ResourceApplyAdam]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Adam}
  attributes: [use_nesterov]
  ignore: [use_locking]

- op: ResourceApplyAdamWithAmsgrad
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AdamWithAmsgrad}
  ignore: [use_locking]

- op: [ApplyAddSign, ResourceApplyAddSign]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: AddSign}
  ignore: [use_locking]

- op: [ApplyCenteredRMSProp, ResourceApplyCenteredRMSProp]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: CenteredRMSProp}
  ignore: [use_locking]

- op: [SparseApplyCenteredRMSProp, ResourceSparseApplyCenteredRMSProp]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: CenteredRMSProp, sparse: true}
  ignore: [use_locking]

- op: [ApplyFtrl, ResourceApplyFtrl]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Ftrl}
  attributes: [multiply_linear_by_lr]
  ignore: [use_locking]

- op: [SparseApplyFtrl, ResourceSparseApplyFtrl]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Ftrl, sparse: true}
  attributes: [multiply_linear_by_lr]
  ignore: [use_locking]

- op: [ApplyFtrlV2, ResourceApplyFtrlV2]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: FtrlV2}
  attributes: [multiply_linear_by_lr]
  ignore: [use_locking]

- op: [SparseApplyFtrlV2, ResourceSparseApplyFtrlV2]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: FtrlV2, sparse: true}
  attributes: [multiply_linear_by_lr]
  ignore: [use_locking]

- op: [ApplyGradientDescent, ResourceApplyGradientDescent]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: GradientDescent}
  ignore: [use_locking]

- op: ResourceApplyKerasMomentum
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: KerasMomentum}
  attributes: [use_nesterov]
  ignore: [use_locking]

- op: ResourceSparseApplyKerasMomentum
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: KerasMomentum, sparse: true}
  attributes: [use_nesterov]
  ignore: [use_locking]

- op: [ApplyMomentum, ResourceApplyMomentum]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Momentum}
  attributes: [use_nesterov]
  ignore: [use_locking]

- op: [SparseApplyMomentum, ResourceSparseApplyMomentum]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: Momentum, sparse: true}
  attributes: [use_nesterov]
  ignore: [use_locking]

- op: [ApplyPowerSign, ResourceApplyPowerSign]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: PowerSign}
  ignore: [use_locking]

- op: [ApplyProximalAdagrad, ResourceApplyProximalAdagrad]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: ProximalAdagrad}
  ignore: [use_locking]

- op: [SparseApplyProximalAdagrad, ResourceSparseApplyProximalAdagrad]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: ProximalAdagrad, sparse: true}
  ignore: [use_locking]

- op: [ApplyProximalGradientDescent, ResourceApplyProximalGradientDescent]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: ProximalGradientDescent}
  ignore: [use_locking]

- op: [SparseApplyProximalGradientDescent, ResourceSparseApplyProximalGradientDescent]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: ProximalGradientDescent, sparse: true}
  ignore: [use_locking]

- op: [ApplyRMSProp, ResourceApplyRMSProp]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: RMSProp}
  ignore: [use_locking]

- op: [SparseApplyRMSProp, ResourceSparseApplyRMSProp]
  to: tensorflow.ApplyOptimizer
  properties: {optimizer: RMSProp, sparse: true}
  ignore: [use_locking]
