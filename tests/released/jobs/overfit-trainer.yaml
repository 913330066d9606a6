format: 1
tool: overfit
parameters:
  script: "inputs/trainer.py"
  text: "hello tiny transformer world"
  steps: 30
  sweep: false
  optimizer: "auto"
  task: "auto"
  batch_size: 4
  device: "cpu"
  threads: 1
  seed: 0
