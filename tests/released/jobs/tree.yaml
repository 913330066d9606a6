format: 1
tool: tree
parameters:
  file: "inputs/network.json"
  optimize: 0.1
  max_width: 5.0
  time: false
  save: "best.json"
  index: 0
  top: 20
  text_only: false
  dtype_bytes: 8
  contract: false
  time_budget: 10.0
  device: "auto"
  threads: 1
  seed: 0
