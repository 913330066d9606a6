format: 1
tool: tree
parameters:
  equation: "ab,bc->ac"
  shapes: ["2x3","4x4"]
  time: false
  index: 0
  top: 20
  text_only: false
  dtype_bytes: 8
  contract: false
  time_budget: 10.0
  device: "auto"
  seed: 0
