format: 1
tool: embed
parameters:
  shapes: "[[100, 8], [20, 16]]"
  batch_size: [2,4]
  bag_size: [13]
  weights_precision: ["fp16"]
  threads: [1]
  compare: true
  use_gpu: false
  output_dtype: "fp16"
  pooling: "sum"
  weighted: false
  alpha: 1.0
  reuse: 0.0
  warmup_runs: 0
  test_runs: 2
  iters: 2
  huge_pages: "on"
  kernel: "auto"
  fp8_exponent_bits: 4
  fp8_exponent_bias: 7
  seed: 42
  dry_run: false
  benchmark_cmd: "nbit-device-with-spec"
