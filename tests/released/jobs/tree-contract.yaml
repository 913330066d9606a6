format: 1
tool: tree
parameters:
  equation: "ab,bc,ca->"
  shapes: ["2x3","3x4","4x2"]
  time: false
  index: 0
  top: 20
  text_only: false
  dtype_bytes: 8
  contract: true
  time_budget: 0.1
  device: "cpu"
  threads: 1
  seed: 0
