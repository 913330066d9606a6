interface: 1
name: plan
title: Plan
icon: grid
question: How should I train this model?
description: >
  Sets cards against full training, LoRA and QLoRA. Each cell has the largest batch that is predicted to fit, its
  estimated speed, and the longest sequence. With your prices, it also has the cost of a million tokens. It needs no GPU.
drop_hint: Name a model, or drop a checkpoint or a config.json.
order: 5
print_tables: [options]
preview: {}
timed: false

parameters:
  - name: model
    type: path
    label: Model
    positional: true
    required: true
    opens: [checkpoint, config, on_request]
    suggestions_from: presets
    help: A preset such as llama-3.1-8b, a Hub name, a checkpoint, a config, an adapter or timm:NAME. Only its config is used.
  - name: targets
    type: text
    label: Cards
    list: true
    default: [rtx-4090, rtx-5090, l40s, a100-80gb, h100, h200, b200]
    suggestions_from: cards.yaml
    help: The GPUs to compare, as batch --target names them.
  - name: methods
    type: choice
    label: Methods
    list: true
    choices: [full, lora, qlora]
    default: [full, lora, qlora]
    help: full trains all weights. lora freezes them and trains adapters, and qlora also quantises them.
  - name: seqs
    type: integer
    label: Sequence lengths
    list: true
    minimum: 1
    maximum: 16777216
    placeholder: "2048"
    slider: [64, 131072]
    help: The tokens in a sample. Each length gets a grid. The default is 2048, or the model's longest if that is less.
  - name: gpus
    type: integer
    label: GPUs
    list: true
    default: [1]
    minimum: 1
    maximum: 1048576
    help: How many train together. Each number gets a grid. Batch sizes and speeds are for one of them.
  - name: prices
    type: text
    label: Prices for an hour
    list: true
    placeholder: none; for example h100=2.50
    help: What one card costs for an hour, as in h100=2.50 a100-80gb=1.40. Gives the cost of a million tokens.
  - name: lora
    type: integer
    label: LoRA rank
    minimum: 1
    maximum: 65536
    placeholder: "16"
    needs: [methods=lora or methods=qlora]
    help: The rank of the adapters, on all linear layers but the head. The default is 16, or an adapter's own.
  - name: optimizer
    type: choice
    label: Optimizer
    choices: [adamw, adamw-fused, adamw-8bit, adafactor, sgd, momentum]
    default: adamw
    help: adamw-fused needs no temporaries. adamw-8bit is that of bitsandbytes; momentum is SGD with momentum.
  - name: grad_checkpoint
    type: choice
    label: Checkpointing
    choices: ["on", "off"]
    default: "on"
    help: Recompute each layer in the backward pass instead of keeping its activations.
  - name: fused_loss
    type: flag
    label: Fused loss
    help: Compute the head and the loss together in chunks, as Liger does, so that the logits never exist whole.

  - name: precision
    type: choice
    label: Precision
    choices: [fp32, amp, bf16]
    placeholder: amp, and bf16 for LoRA
    advanced: true
    help: amp keeps fp32 weights and computes in bf16. bf16 also casts the weights. A card without bf16 takes fp16.
  - name: quantize
    type: choice
    label: Quantisation
    choices: [nf4, nf4-double, int8]
    placeholder: nf4
    advanced: true
    needs: [methods=qlora]
    help: How QLoRA stores the frozen weights. The default is nf4, or a quantised model's own.
  - name: shard
    type: choice
    label: Sharding
    choices: [auto, ddp, zero2, fsdp]
    default: auto
    advanced: true
    help: For several GPUs. auto takes the fastest for full training, and for adapters ddp, or fsdp where ddp does not fit.
  - name: attention
    type: choice
    label: Attention
    choices: [sdpa, eager, flash]
    placeholder: the model's default
    advanced: true
    help: As attn_implementation in transformers. eager stores every score.
  - name: allocator
    type: choice
    label: Allocator
    choices: [default, expandable]
    default: default
    advanced: true
    help: expandable stands for PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, which fragments less.
  - name: task
    type: choice
    label: Task
    choices: [causal-lm, masked-lm, classify, seq2seq, image, contrastive, speech]
    placeholder: that of the config
    advanced: true
    help: Chooses the model's head, and the shape of its batches.
  - name: image_size
    type: integer
    label: Image size
    unit: pixels
    minimum: 1
    maximum: 65536
    placeholder: the model's own
    advanced: true
    help: The side of a square image.
  - name: override
    type: text
    label: Overrides
    list: true
    advanced: true
    help: key=value settings for the model's config. Dotted keys reach into nested ones.
  - name: engine
    type: choice
    label: Engine
    choices: [auto, native, python]
    default: auto
    advanced: true
    help: auto takes the native engine where it implements the model and the method, and otherwise transformers in Python.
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
    placeholder: the active one if it has PyTorch
    advanced: true
    help: The interpreter, or the virtual environment, that runs transformers.

examples:
  - title: Llama 3.1 8B on seven cards
    parameters: {model: llama-3.1-8b}
  - title: Full training of Qwen3 4B on one and on eight GPUs
    parameters: {model: qwen3-4b, methods: [full], gpus: [1, 8], targets: [rtx-4090, a100-80gb, h100]}
