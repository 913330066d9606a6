format: 1
tool: eval
parameters:
  model: "inputs/llama"
  data: "inputs/tokens.bin"
  batch_size: 2
  seq: 16
  n_batches: 2
  data_format: "auto"
  device: "cpu"
  threads: 1
  seed: 0
