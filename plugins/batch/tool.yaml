interface: 1
name: batch
title: Batch size
icon: memory
question: What batch size fits?
description: >
  Finds the largest batch whose training step fits in memory. It predicts the answer from a dry run that needs
  no tensor memory, confirms it with real steps, and shows what the peak is made of. With a target card it
  predicts for a GPU that you do not have.
drop_hint: Drop a checkpoint, a config.json, a training config or a model script, or choose a preset.
order: 10
modules:
  - {name: batch_command, when: [command]}
  - {name: batch}
print_tables: [trials, breakdown, remedies, unmodelled]
without_export: {text_only: true}
preview: {mode: predict, save_snapshot: ""}
timed: [not mode=predict, not target or target=cpu, gpus=1]
groups:
  Workload: [model, seq, task, image_size, override, not_from_config]
  Hardware: [target, memory_limit, gpus, shard, allocator, device, threads]
  Recipe: [precision, lora, quantize, optimizer, grad_checkpoint, lora_targets, lora_dropout, attention, fused_loss,
           phase, loop]
  Answer: [global_batch, advice, paste, save_snapshot, text_only, force]
  Search: [mode, batches, max_batch, data, data_format, tokenizer, seed]
  Your own code: [script, command, engine, trust_remote_code, python, root, n_sup, trial_steps, trial_seconds]

parameters:
  - name: model
    type: path
    label: Model
    positional: true
    opens: [checkpoint, config, training_config]
    suggestions_from: presets
    help: A Hub name, a checkpoint, a config, an adapter, timm:NAME, or a preset such as llama-3.1-8b. Only its config is used. Or an Axolotl, LLaMA-Factory or TRL config.
  - name: script
    type: path
    label: Model script
    opens: [script]
    executes: true
    placeholder: none needed for a transformers model
    clears_example: all
    help: A Python file that builds your own model. examples/batch/template.py in the resources shows how.
  - name: command
    type: text
    label: Training command
    executes: true
    placeholder: none; for example python train.py --batch-size {batch}
    clears_example: all
    help: Search by real trials of your own training program, with {batch} where it takes its batch size.
  - name: target
    type: text
    label: Card
    suggestions_from: cards.yaml
    placeholder: this machine
    clears_example: [memory_limit, device]
    help: Predict for this GPU, such as a100-80gb or rtx-4090. For any other, give gpu and a memory limit.
  - name: memory_limit
    type: size
    label: Memory limit
    minimum: 1
    placeholder: what is free
    help: The memory to fit in, such as 24GiB. The default is the card's, or most of what is free here.
  - name: seq
    type: integer
    label: Sequence length
    unit: tokens
    default: 256
    minimum: 1
    maximum: 16777216
    needs: [not command]
    slider: [64, 131072]
    help: The tokens in a sample. Give the longest that you train on.
  - name: precision
    type: choice
    label: Precision
    choices: [fp32, amp, bf16, fp16, amp-fp16]
    placeholder: automatic
    needs: [not command]
    help: >
      amp keeps fp32 weights and computes in bf16. bf16 also casts the weights. amp-fp16 and fp16 are for older cards.
      Automatic is amp on a GPU, bf16 with LoRA, and fp32 on a CPU.
  - name: lora
    type: integer
    label: LoRA rank
    minimum: 1
    maximum: 65536
    placeholder: train all weights
    needs: [not command]
    help: Freeze the weights and train adapters of this rank, as peft does.
  - name: quantize
    type: choice
    label: Quantisation
    choices: [nf4, nf4-double, int8]
    placeholder: none
    needs: [not command]
    help: Load the frozen weights as bitsandbytes does. With a LoRA rank, this is QLoRA.
  - name: optimizer
    type: choice
    label: Optimizer
    choices: [adamw, adamw-fused, adamw-8bit, adafactor, sgd, momentum]
    default: adamw
    needs: [not command, phase=train]
    help: adamw-fused needs no temporaries. adamw-8bit is that of bitsandbytes; momentum is SGD with momentum.
  - name: grad_checkpoint
    type: choice
    label: Checkpointing
    choices: ["on", "off"]
    default: "on"
    needs: [not command, phase=train or grad_checkpoint=off]
    help: Recompute each layer in the backward pass instead of keeping its activations.
  - name: gpus
    type: integer
    label: GPUs
    default: 1
    minimum: 1
    maximum: 1048576
    needs: [not command]
    clears_example: [global_batch]
    help: How many train together. Batch sizes, memory and speed are for one of them.
  - name: shard
    type: choice
    label: Sharding
    choices: [ddp, zero2, fsdp]
    default: ddp
    needs: [not gpus=1]
    shown_when: [not gpus=1]
    help: ddp copies everything. zero2 shards gradients and optimizer state. fsdp shards the weights too, as ZeRO-3 does.
  - name: global_batch
    type: integer
    label: Global batch
    minimum: 1
    placeholder: no accumulation
    needs: [phase=train]
    help: The samples that you want in each optimizer step, over all GPUs. Gives a micro-batch and accumulation steps.
  - name: advice
    type: flag
    label: Compare other recipes
    needs: [not command]
    help: List the recipes that fit, fastest first, even if this one does.
  - name: paste
    type: choice
    label: Print settings for
    choices: [trainer, axolotl, pytorch]
    placeholder: none
    needs: [not command, phase=train]
    help: Print the code or the config that repeats this recipe in Trainer with peft, in Axolotl or in plain PyTorch.

  - name: phase
    type: choice
    label: Phase
    choices: [train, eval, generate]
    default: train
    advanced: true
    needs: [not command]
    help: eval computes the loss without gradients. generate fills a key-value cache to the sequence length.
  - name: task
    type: choice
    label: Task
    choices: [causal-lm, masked-lm, classify, seq2seq, image, contrastive, speech]
    placeholder: that of the config
    advanced: true
    needs: [not command, not script]
    help: Chooses the model's head, and the shape of its batches.
  - name: image_size
    type: integer
    label: Image size
    unit: pixels
    minimum: 1
    maximum: 65536
    placeholder: the model's own
    advanced: true
    needs: [not command, not script]
    help: The side of a square image.
  - name: lora_targets
    type: text
    label: LoRA layers
    list: true
    placeholder: all linear layers but the head
    advanced: true
    needs: [not command]
    help: The layers that get adapters, such as q_proj v_proj.
  - name: lora_dropout
    type: number
    label: LoRA dropout
    minimum: 0
    maximum: 1
    placeholder: none
    advanced: true
    needs: [not command]
    help: Dropout before each adapter keeps a copy of its input, and a mask.
  - name: attention
    type: choice
    label: Attention
    choices: [sdpa, eager, flash]
    placeholder: the model's default
    advanced: true
    needs: [not command]
    help: As attn_implementation in transformers. eager stores every score.
  - name: fused_loss
    type: flag
    label: Fused loss
    advanced: true
    needs: [not command]
    help: Compute the head and the loss together in chunks, as Liger does, so that the logits never exist whole.
  - name: loop
    type: choice
    label: Loop
    choices: [trainer, step, inline]
    default: trainer
    advanced: true
    needs: [not command]
    help: trainer keeps only the loss. step holds the output until the step ends, and inline until the next forward pass does.
  - name: allocator
    type: choice
    label: Allocator
    choices: [default, expandable]
    default: default
    advanced: true
    needs: [not command]
    help: expandable stands for PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, which fragments less.
  - name: mode
    type: choice
    label: Mode
    choices: [auto, measure, predict]
    placeholder: auto; measure for listed sizes
    advanced: true
    needs: [not target or target=cpu or not mode=auto]
    help: auto predicts and then confirms. measure uses real steps alone, and predict dry runs alone.
  - name: batches
    type: integer
    label: Sizes to try
    list: true
    minimum: 1
    maximum: 1073741824
    placeholder: search for the exact limit
    advanced: true
    help: Try these sizes in rising order, and stop at the first that does not fit.
  - name: max_batch
    type: integer
    label: Ceiling
    default: 65536
    minimum: 1
    maximum: 1073741824
    advanced: true
    needs: [not batches]
    help: The largest size that the search considers.
  - name: override
    type: text
    label: Overrides
    list: true
    advanced: true
    needs: [not command]
    help: key=value settings for the model's config. Dotted keys reach into nested ones.
  - name: save_snapshot
    type: path
    label: Save snapshot as
    output: true
    replaces: snapshot
    advanced: true
    needs: [not command]
    help: Write the prediction for the largest batch to this .pickle file, as torch.cuda.memory._dump_snapshot() would.
  - name: text_only
    type: flag
    label: Text only
    advanced: true
    help: Leave out the step's timeline, layers and tensors, which a terminal does not show.
  - name: not_from_config
    type: choice
    label: Not from the config
    list: true
    choices: [seq, task, precision, lora, lora-targets, lora-dropout, quantize, optimizer, grad-checkpoint, attention,
              fused-loss, gpus, shard, allocator]
    advanced: true
    needs: [not command]
    shown_when: [trainer]
    help: The settings that a training config must leave alone, even where they are empty or at their default.
  - name: data
    type: path
    label: Data
    opens: [tokens, text]
    placeholder: random token ids
    advanced: true
    needs: [not command, not mode=predict or script, not target or target=cpu or script]
    help: A token file or a text that fills the batches of real trials.
  - name: data_format
    type: choice
    label: Data format
    choices: [auto, uint16, uint32, text]
    default: auto
    advanced: true
    needs: [data]
    shown_when: [data]
    help: How to read the data.
  - name: tokenizer
    type: path
    label: Tokenizer
    placeholder: the model's own
    advanced: true
    needs: [data, not data_format=uint16, not data_format=uint32]
    shown_when: [data]
    help: A tokenizer.json for text data.
  - name: engine
    type: choice
    label: Engine
    choices: [auto, native, python]
    default: auto
    advanced: true
    needs: [not command]
    help: auto takes the native engine where it implements the model, and otherwise transformers in Python.
  - name: trust_remote_code
    type: flag
    label: Run the model's own code
    executes: true
    advanced: true
    needs: [not command]
    help: Run the Python code that comes with the model, in its folder or its repository.
  - name: python
    type: text
    label: Python
    executes: true
    placeholder: the active one if it has PyTorch
    advanced: true
    needs: [not command]
    help: The interpreter, or the virtual environment, that runs a script or transformers.
  - name: root
    type: path
    label: Data folder
    folder: true
    advanced: true
    needs: [script]
    shown_when: [script]
    help: Reaches the script as config["data"]["root"].
  - name: n_sup
    type: integer
    label: Supervision views
    default: 4
    minimum: 0
    advanced: true
    needs: [script]
    shown_when: [script]
    help: Reaches the script as config["n_sup"].
  - name: trial_steps
    type: integer
    label: Steps in a trial
    default: 3
    minimum: 2
    advanced: true
    needs: [command]
    shown_when: [command]
    help: The optimizer steps after which the command is stopped. More steps meet longer samples.
  - name: trial_seconds
    type: number
    label: Time for a trial
    unit: s
    default: 900
    minimum: 0.1
    advanced: true
    needs: [command]
    shown_when: [command]
    help: The search fails if the command has not taken its steps by then.
  - name: device
    type: text
    label: Device
    default: auto
    suggestions: [auto, cpu, cuda]
    advanced: true
    needs: [not target]
    help: auto, cpu, cuda or cuda:N. auto takes a GPU where there is one.
  - name: threads
    type: integer
    label: Threads
    minimum: 1
    maximum: 1024
    placeholder: one per core
    advanced: true
    needs: [not target or target=cpu or script or threads=1]
    help: The CPU threads of a step.
  - name: seed
    type: integer
    label: Seed
    default: 0
    minimum: 0
    advanced: true
    needs: [not command, not mode=predict or script, not target or target=cpu or script]
    help: For the weights and batches of real trials.

examples:
  - title: Find and confirm the limit of a small Llama in 96 MiB
    parameters: {model: "${resources}/examples/batch/small-llama.yaml", memory_limit: 96 MiB, seq: 128, device: cpu}
  - title: Predict Llama 3.2 1B on an RTX 4090
    parameters: {model: llama-3.2-1b, target: rtx-4090, seq: 512, precision: bf16, global_batch: 128}
    keeps: [target, seq, precision]
  - title: QLoRA for Llama 3.1 8B on an RTX 4090
    parameters: {model: llama-3.1-8b, target: rtx-4090, seq: 2048, lora: 16, quantize: nf4}
    keeps: [target, seq, lora, quantize]
  - title: A model script
    parameters: {script: "${resources}/examples/batch/template.py", memory_limit: 64 MiB, device: cpu}
