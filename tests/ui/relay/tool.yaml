interface: 1
name: relay
title: Relay
question: Where does this lead?
preview: {quick: true}
timed: [not untimed]
groups:
  Input: [model, length]
  Rare: [legacy]
parameters:
  - {name: model, type: path, positional: true, help: Stands for the input.}
  - {name: length, type: integer, default: 256, minimum: 1, slider: [64, 4096], label: Sequence length, help: Is repeated.}
  - {name: limit, type: size, minimum: 1, help: Stands for a setting that suits only an example.}
  - {name: card, type: text, clears_example: [limit], help: Stands for other hardware than --limit describes.}
  - {name: rate, type: number, minimum: 0, maximum: 1, help: Stands for a fraction.}
  - {name: sizes, type: integer, list: true, minimum: 1, help: Stands for a sweep.}
  - {name: gate, type: text, help: The run waits until this file exists.}
  - {name: offers, type: text, help: 'JSON: a list of [title, tool, parameters] to offer.'}
  - {name: script, type: path, executes: true, help: Stands for code.}
  - {name: save, type: path, output: true, help: A file that every run writes.}
  - {name: legacy, type: integer, default: 4, shown_when: [script or kind=old], help: Stands for a rare setting.}
  - {name: untimed, type: flag, advanced: true, help: Lets previews go on.}
  - {name: quick, type: flag, advanced: true, help: Marks a preview.}
examples:
  - {title: A small one, parameters: {model: "${plugin}/tool.yaml", limit: 96 MiB, length: 128, rate: 0.5}, keeps: [rate]}
