format: 1
tool: batch
parameters:
  model: "inputs/llama"
  memory_limit: 1048576
  seq: 16
  optimizer: "adamw"
  grad_checkpoint: "on"
  global_batch: 64
  max_batch: 65536
  data_format: "auto"
  n_sup: 4
  device: "cpu"
  threads: 1
  seed: 0
