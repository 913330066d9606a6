format: 1
tool: squares
parameters:
  count: 3
  scales: [0.5]
  room: 1024
  end: "ok"
  without_header: false
