format: 1
tool: overfit
parameters:
  script: "inputs/model.py"
  text: "abcdef"
  steps: 30
  lr: 0.1
  sweep: false
  optimizer: "adam"
  task: "auto"
  batch_size: 4
  device: "cpu"
  threads: 1
  seed: 0
