interface: 1
name: eval
title: Evaluate
question: What is this model's validation loss?
description: >-
  Measures the mean next-token cross-entropy of a checkpoint in fp32, on windows of a token file or a text.
  It takes any causal language model of transformers, and a script supplies any other class.
drop_hint: Drop a checkpoint, and a token file or a text.
icon: gauge
order: 60
modules:
  - {name: eval, torch: true}
parameters:
  - {name: model, type: path, positional: true, required: true, label: Model, opens: [checkpoint, config],
     suggestions_from: presets, help: 'A checkpoint file or folder, or a Hub name. A config or a preset gets fresh weights.'}
  - {name: data, type: path, label: Data, opens: [tokens, text], placeholder: the sample text,
     help: 'A uint16 or uint32 token file, or a text.'}
  - {name: batch_size, type: integer, default: 16, minimum: 1, maximum: 1000000, label: Rows per window,
     help: The sequences in one window.}
  - {name: seq, type: integer, default: 256, minimum: 1, maximum: 1000000, label: Sequence length, unit: tokens,
     help: The tokens in one sequence.}
  - {name: n_batches, type: integer, default: 20, minimum: 1, maximum: 1000000, label: Windows,
     help: How many windows are scored.}
  - {name: script, type: path, advanced: true, opens: [script], executes: true, label: Model script,
     placeholder: none needed for a transformers model, help: A Python file whose build(config) gives your own class.}
  - {name: engine, type: choice, choices: [auto, native, python], default: auto, advanced: true, label: Engine,
     help: 'auto takes the native engine where it implements the model, and otherwise transformers in Python.'}
  - {name: trust_remote_code, type: flag, advanced: true, executes: true, label: "Run the model's own code",
     help: 'Run the Python code that comes with the model, in its folder or its repository.'}
  - {name: python, type: text, advanced: true, executes: true, label: Python,
     placeholder: the active one with PyTorch, help: The interpreter that runs a script or transformers.}
  - {name: tokenizer, type: path, advanced: true, label: Tokenizer, placeholder: the model's own,
     help: The tokenizer.json that encodes a text.,
     needs: [not data_format=uint16, not data_format=uint32]}
  - {name: data_format, type: choice, choices: [auto, uint16, uint32, text], default: auto, advanced: true,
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
