interface: 1
name: squares
title: Squares
question: What are the first squares?
description: Uses every key of a manifest and every member of the plugin header.
drop_hint: Drop a text.
icon: table
order: 200
modules:
  - {name: without_header, when: [without_header], torch: false}
  - {name: squares}
stdout: verbatim
print_tables: [squares]
without_export: {count: 1}
preview: {count: 1}
actions:
  - {title: Many, parameters: {count: 9}}
examples:
  - {title: Three squares, parameters: {count: 3, notes: "${plugin}/tool.yaml", folder: "${scratch}/squares"}}
parameters:
  - {name: notes, type: path, positional: true, required: false, opens: [text], label: Notes, help: Any text.}
  - {name: count, type: integer, default: 3, minimum: 0, maximum: 9, unit: rows}
  - {name: scales, type: number, list: true, default: [0.5], placeholder: a half, advanced: true}
  - {name: room, type: size, default: 1 KiB}
  - {name: end, type: choice, choices: [ok, check, refuse, fail], default: ok}
  - {name: remark, type: text, editor: multiline, suggestions: [hello], executes: false}
  - {name: card, type: text, suggestions_from: cards.yaml}
  - {name: folder, type: path, output: true, folder: true}
  - {name: without_header, type: flag}
