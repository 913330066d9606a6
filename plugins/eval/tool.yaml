interface: 1
name: eval
title: Evaluate
question: What is this model's validation loss?
description: >-
  Measures the mean next-token cross-entropy of a checkpoint in fp32, on a data set, a text or a token file.
  It takes any causal language model of transformers, and a script supplies any other class.
drop_hint: Drop a checkpoint, and a data set, a text or a token file.
icon: gauge
order: 60
print_tables: [worst_records]
without_export: {token_losses: 0}
modules:
  - {name: eval, torch: true}
parameters:
  - {name: model, type: path, positional: true, required: true, label: Model, opens: [checkpoint, config],
     suggestions_from: presets, help: 'A checkpoint, a PEFT adapter or a Hub name. A config or a preset gets fresh weights.'}
  - {name: data, type: path, label: Data, opens: [dataset, tokens, text], placeholder: the sample text,
     help: 'A data set (JSONL, Parquet or CSV), a text, or a uint16 or uint32 token file.',
     clears_example: [batch_size, seq, n_batches]}
  - {name: field, type: text, label: Field, placeholder: found by its name, needs: [data],
     help: 'The field of a data set that holds the text or the messages, or a pattern such as {question}\n{answer}.'}
  - {name: loss_on, type: choice, choices: [all, assistant], default: all, label: Loss on, needs: [data],
     help: "Score all tokens of a conversation, or only the assistant's."}
  - {name: max_records, type: integer, minimum: 1, label: Records, placeholder: all, needs: [data],
     help: Score only this many records from the start of a data set.}
  - {name: full, type: flag, label: Score the whole text,
     help: 'Score every token once, instead of random windows, and give bits per byte.'}
  - {name: bos, type: flag, label: Start rows with BOS,
     help: Put the beginning-of-sequence token before each row.}
  - {name: batch_size, type: integer, default: 16, minimum: 1, maximum: 1000000, label: Rows per window,
     help: The sequences in one window., needs: [not full]}
  - {name: seq, type: integer, default: 256, minimum: 1, maximum: 1000000, label: Sequence length, unit: tokens,
     help: The tokens in one sequence.,
     slider: [16, 32768]}
  - {name: n_batches, type: integer, default: 20, minimum: 1, maximum: 1000000, label: Windows,
     help: How many windows are scored., needs: [not full]}
  - {name: stride, type: integer, minimum: 1, maximum: 1000000, advanced: true, label: Stride, unit: tokens,
     placeholder: half of what the model reads, help: 'How far each step moves, with --full or in a long record.'}
  - {name: context, type: integer, minimum: 1, maximum: 1000000, advanced: true, label: Context of a record,
     unit: tokens, placeholder: the model's positions, needs: [data],
     help: The most tokens of a record that the model reads at once.}
  - {name: token_losses, type: integer, default: 100000, minimum: 0, maximum: 10000000, advanced: true,
     label: Tokens in the report,
     help: 'How many tokens an exported report or the window lists with their loss, from the worst window or record on.'}
  - {name: script, type: path, advanced: true, opens: [script], executes: true, label: Model script,
     placeholder: none needed for a transformers model, help: A Python file whose build(config) gives your own class.,
     clears_example: all}
  - {name: engine, type: choice, choices: [auto, native, python], default: auto, advanced: true, label: Engine,
     help: 'auto takes the native engine where it implements the model, and otherwise transformers in Python.'}
  - {name: trust_remote_code, type: flag, advanced: true, executes: true, label: "Run the model's own code",
     help: 'Run the Python code that comes with the model, in its folder or its repository.'}
  - {name: python, type: text, advanced: true, executes: true, label: Python,
     placeholder: the active one with PyTorch, help: The interpreter that runs a script or transformers.}
  - {name: tokenizer, type: path, advanced: true, label: Tokenizer, placeholder: the model's own,
     help: The tokenizer.json that encodes a text. The chat template is beside it.,
     needs: [not data_format=uint16, not data_format=uint32]}
  - {name: data_format, type: choice, choices: [auto, uint16, uint32, text, jsonl, csv, parquet], default: auto, advanced: true,
     label: Data format, help: How the data file is read.,
     needs: [data]}
  - {name: override, type: text, list: true, advanced: true, label: Config overrides,
     help: 'Changes to the config, each as key=value.'}
  - {name: device, type: text, default: auto, suggestions: [auto, cpu, cuda], advanced: true, label: Device,
     help: 'auto, cpu, cuda or cuda:N.'}
  - {name: threads, type: integer, minimum: 1, maximum: 1024, advanced: true, label: Threads,
     placeholder: one per core, help: CPU threads.}
  - {name: seed, type: integer, default: 0, minimum: 0, advanced: true, label: Seed,
     help: Seeds fresh weights. The windows never change.}
actions:
  - {title: Quick check, parameters: {batch_size: 1, n_batches: 4}}
examples:
  - title: Evaluate a tiny Llama on the sample text
    parameters: {model: '${resources}/examples/tiny-llama', batch_size: 2, seq: 64, n_batches: 20}
