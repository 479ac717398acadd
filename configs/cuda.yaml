# Runs on an NVIDIA GPU: `opdock run MODEL --config configs/cuda.yaml`. See docs/cuda.md.

backends:
  - name: cuda
    device: 0
    precision: float32  # or tf32 or float16, for products, convolutions and attention
    optional: false     # true: use the CPU where there is no GPU
  - name: cpu           # takes the ops that the GPU lacks
