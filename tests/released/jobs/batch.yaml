format: 1
tool: batch
parameters:
  model: "inputs/llama"
  target: "t4"
  seq: 16
  optimizer: "adamw"
  grad_checkpoint: "on"
  global_batch: 8
  batches: [1,2]
  max_batch: 65536
  data_format: "auto"
  n_sup: 4
  device: "auto"
  threads: 1
  seed: 0
