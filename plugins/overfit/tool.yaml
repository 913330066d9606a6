interface: 1
name: overfit
title: Overfit
icon: curve
order: 40
question: Is my model wired correctly?
description: >
  Trains a model on one batch until it is memorised, and runs twelve checks for the bugs that a falling loss
  hides, such as a leaking mask, unshifted labels or layers that never train. With no model it trains a tiny
  reference transformer. Any failure gives exit status 1.
drop_hint: Drop a model script (.py), a checkpoint or a config.
modules:
  - {name: overfit, torch: true}
print_tables: [sweep_rates]
parameters:
  - name: model
    type: path
    label: Model
    positional: true
    opens: [checkpoint, config]
    suggestions_from: presets
    placeholder: the tiny reference transformer
    help: A checkpoint, an adapter, a config, a Hub name, a preset or timm:NAME. With a script, the script gets its config and weights.
  - name: script
    type: path
    label: Model script
    opens: [script]
    executes: true
    clears_example: all
    help: A Python file whose build(config) returns your own model.
  - name: shallow
    type: flag
    label: Check a shallow copy
    needs: [model or script]
    help: Check a copy with few layers, which is much quicker. Without a script, its layers are also narrow and have fresh weights.
  - name: text
    type: text
    label: Text
    default: hello tiny transformer world
    needs: [not task=other or not script]
    help: What a language model is to memorise. Each character is a token.
  - name: steps
    type: integer
    label: Steps
    minimum: 1
    maximum: 1000000
    placeholder: "200, or until it is memorised"
    help: Take exactly this many optimizer steps.
  - name: lr
    type: number
    label: Learning rate
    minimum: 0
    placeholder: "0.3, or one that converges"
    help: Use this rate and try no other. It replaces a script's own.
  - name: sweep
    type: flag
    label: Sweep the learning rate
    help: Also train at six rates, from a thirtieth of the rate to ten times it.
  - name: sweep_rates
    type: number
    list: true
    label: Rates to sweep
    minimum: 0
    advanced: true
    help: Sweep these rates.
  - name: optimizer
    type: choice
    label: Optimizer
    choices: [auto, sgd, adam]
    default: auto
    advanced: true
    help: Auto is plain SGD for the reference transformer and Adam for the rest. A script's own optimizer comes first.
  - name: threshold
    type: number
    label: Loss threshold
    advanced: true
    placeholder: "0.05 for a language model"
    help: The loss that counts as memorised.
  - name: skip
    type: choice
    list: true
    label: Checks to skip
    choices: [initial_loss, causality, batch_independence, label_shift, gradient_coverage, parameters_move,
              gradient_check, finite, generation, registration, determinism, single_softmax]
    advanced: true
    help: Leave out checks that your design breaks on purpose, such as gradient_check for a straight-through estimator.
  - name: task
    type: choice
    label: Task
    choices: [auto, language, other]
    default: auto
    advanced: true
    needs: [script]
    shown_when: [script]
    help: Whether a script with make_batch is a next-token language model. Auto tells by its batches.
  - name: batch_size
    type: integer
    label: Batch size
    default: 4
    minimum: 1
    maximum: 1000000
    advanced: true
    needs: [script or model, not task=language]
    help: The samples in the batch, for a model that is not a language model.
  - name: log_every
    type: integer
    label: Print every
    unit: steps
    minimum: 1
    advanced: true
    help: Print the loss at this interval, and at the last step.
  - name: override
    type: text
    list: true
    label: Config overrides
    advanced: true
    help: Settings for the model's config, as key=value with dotted keys.
  - name: engine
    type: choice
    label: Engine
    choices: [auto, native, python]
    default: auto
    advanced: true
    help: auto takes the native engine where it implements the model, and otherwise transformers in Python.
  - name: trust_remote_code
    type: flag
    label: Run the model's own code
    executes: true
    advanced: true
    help: Run the Python code that comes with the model, in its folder or its repository.
  - name: python
    type: text
    label: Python
    executes: true
    advanced: true
    placeholder: the active one if it has PyTorch
    help: The interpreter, or the virtual environment, that runs a script or transformers.
  - name: device
    type: text
    label: Device
    default: auto
    suggestions: [auto, cpu, cuda]
    advanced: true
    help: Auto takes a GPU where there is one, except for the reference transformer, which is too small to gain by it.
  - name: threads
    type: integer
    label: Threads
    minimum: 1
    maximum: 4096
    advanced: true
    placeholder: all, or one for a tiny model
    help: The processor threads to use.
  - name: seed
    type: integer
    label: Seed
    default: 0
    minimum: 0
    advanced: true
    help: Fixes the first weights, the dropout and a script's batch.
actions:
  - {title: Sweep rates, parameters: {sweep: true}}
examples:
  - {title: A healthy tiny transformer, parameters: {sweep: true}}
  - title: Find the bug in a script that overfits
    parameters: {script: "${resources}/examples/overfit/peeking_transformer.py"}
