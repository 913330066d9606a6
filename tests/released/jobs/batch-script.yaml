format: 1
tool: batch
parameters:
  script: "inputs/regression.py"
  memory_limit: 1073741824
  seq: 8
  optimizer: "adamw"
  grad_checkpoint: "off"
  batches: [4]
  max_batch: 65536
  override: ["data.features=64"]
  data_format: "auto"
  root: "inputs"
  n_sup: 2
  device: "cpu"
  threads: 1
  seed: 0
