interface: 1
name: sketch
title: Sketch
question: Does the window draw this?
drop_hint: Drop a text.
order: 5
preview: {plan: true}
parameters:
  - {name: notes, type: path, opens: [text], help: A file that is only named.}
  - {name: points, type: integer, default: 50, minimum: 1, help: The curve's length.}
  - {name: rows, type: integer, default: 7, minimum: 1, needs: [not plan, not points=1], help: The nodes of the tree.}
  - {name: shapes_file, type: path, opens: [shapes], help: Stands for a file of shapes.}
  - {name: shapes, type: text, editor: table, suggestions: [Rows, Width], help: The shapes themselves.}
  - {name: wait, type: number, default: 0, unit: s, help: How long to linger at the end.}
  - {name: colours, type: choice, list: true, choices: [red, green], help: Any of these.}
  - {name: script, type: path, opens: [script], executes: true, help: Stands for code.}
  - {name: remark, type: text, editor: multiline, advanced: true, help: Becomes the answer.}
  - {name: node, type: text, advanced: true, help: A row to look into.}
  - {name: blocks, type: integer, advanced: true, help: Draws only a memory timeline of about so many blocks.}
  - {name: save, type: path, output: true, advanced: true, help: Stands for an output.}
  - {name: force, type: flag, advanced: true, needs: [save], help: Stands for replacing the output.}
  - {name: trust, type: flag, advanced: true, executes: true, help: Stands for a switch that runs code.}
  - {name: plan, type: flag, advanced: true, help: Only say what would be done.}
follow_ups:
  - {title: Save this sketch, keeps: [points], parameters: {notes: "${report}", save: sketch.txt}}
examples:
  - {title: Twenty points, parameters: {points: 20}}
  - {title: Save a sketch, parameters: {points: 2, save: "${scratch}/sketch.txt", force: true}}
