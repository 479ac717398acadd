# Runs models on an OpenCL device: `opdock run MODEL --config configs/opencl.yaml`.
# See docs/gpu.md.

backends:
  - {name: opencl, device: 0, kernel_cache: auto}  # add `optional: true` to run without a device too
  - {name: cpu}                                    # takes what the device lacks
