format: 1
tool: overfit
parameters:
  text: "hello tiny transformer world"
  steps: 3
  sweep: true
  sweep_rates: [0.1,0.01]
  optimizer: "auto"
  task: "auto"
  batch_size: 4
  device: "cpu"
  threads: 1
  seed: 0
