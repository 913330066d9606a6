interface: 1
name: memory
title: Memory
icon: flame
order: 15
question: Why did my run use this much, or run out?
description: >-
  Explains a snapshot from torch.cuda.memory._dump_snapshot(): which lines of your program hold the memory at its
  peak, what caused an out-of-memory error and whether expandable segments would have helped, and what grows from
  step to step. To record one, call torch.cuda.memory._record_memory_history(max_entries=1_000_000) before the model
  is built. The file is read as data, without Python or a GPU.
drop_hint: Drop a pickle from torch.cuda.memory._dump_snapshot().
print_tables: [devices, holders, growth, out_of_memory]
timed: false
without_export: {text_only: true}
parameters:
  - {name: snapshot, type: path, positional: true, required: true, label: Snapshot, opens: [snapshot],
     help: A pickle from torch.cuda.memory._dump_snapshot().}
  - {name: device, type: text, label: Device, placeholder: 'the one that ran out, or used most',
     help: 'The GPU to explain, such as 1 or cuda:1, if the snapshot has several.'}
  - {name: card_memory, type: size, minimum: 1, label: "Card's memory", placeholder: unknown,
     help: 'The "total capacity" in the error message, which a snapshot lacks. It shows what other processes held.'}
  - {name: final_state, type: flag, advanced: true, label: Final state only,
     help: Describes only the blocks that were alive when the snapshot was saved. This needs no history.}
  - {name: text_only, type: flag, advanced: true, label: Text only,
     help: 'Leaves out the timeline and its tables, which take most of the time for a long history.'}
examples:
  - title: Find a leak in a simulated run
    parameters: {snapshot: '${resources}/examples/memory/simulated-leak.pickle'}
