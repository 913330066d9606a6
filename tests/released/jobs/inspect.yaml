format: 1
tool: inspect
parameters:
  checkpoint: "inputs/grown"
  filter: "*.0.*"
  stats: true
  tensor: "model.norm.weight"
  compare: "inputs/llama"
  weights_only: false
  force: false
