interface: 1
name: grow
title: Grow
question: Can I grow this checkpoint and lose nothing?
description: >-
  Makes a checkpoint deeper or wider, by any ratio, so that it computes what it did before and every new part
  can learn. Grows Llama, Mistral, Mixtral, Qwen2, Qwen3, Qwen3-MoE, Phi-3, Gemma 2, Gemma 3, GPT-2 and
  TinyLiquid, and saves in the format of the input. It also turns a dense model into a mixture of experts.
drop_hint: Drop a checkpoint, then keep the proposed size or choose your own.
icon: layers
order: 50
modules:
  - {name: grow, when: [plan]}
  - {name: grow_torch, when: [verify, train_steps], torch: true}
  - {name: grow}
print_tables: [shape]
parameters:
  - {name: base, type: path, positional: true, default: ckpt/nlp_full, label: Checkpoint, opens: [checkpoint],
     help: 'The checkpoint to grow: a file, a Hugging Face folder or Hub name, or a folder of numbered
       checkpoints. `--base` names it too.',
     placeholder: 'a file, a folder or a Hub name'}
  - {name: ckpt, type: path, default: ckpt/tiny13m_grown, output: true, folder: true, label: Save in,
     help: The folder for the grown model.}
  - {name: parameters, type: integer, minimum: 1, maximum: 10000000000000, label: Parameters,
     placeholder: no target, help: 'A target such as 300M. The sizes that you leave out are chosen to reach it.',
     clears_example: [layers, width]}
  - {name: layers, type: integer, minimum: 1, label: Layers, placeholder: unchanged, help: The new number of layers.}
  - {name: width, type: integer, minimum: 1, label: Width, placeholder: unchanged, help: The new hidden size.}
  - {name: heads, type: integer, minimum: 1, label: Heads, placeholder: follows the width,
     help: The new number of attention heads. Each keeps its size.}
  - {name: kv_heads, type: integer, minimum: 1, label: KV heads, placeholder: follows the heads,
     help: The new number of key and value heads.}
  - {name: mlp, type: integer, minimum: 1, label: MLP units, placeholder: follows the width,
     help: 'The new size of the MLP, or of each expert.'}
  - {name: experts, type: integer, minimum: 2, label: Experts, placeholder: unchanged,
     help: 'Turn a dense Llama, Mistral or Qwen3 into a mixture of so many experts, two of which serve each token.'}
  - {name: verify, type: flag, label: Verify,
     help: 'Compare the saved model with its base, and check that every tensor can learn.',
     needs: [not plan]}
  - {name: data, type: path, label: Validation data, opens: [tokens, text], placeholder: the sample text,
     help: 'A uint16 or uint32 token file, or a text.',
     needs: [verify or train_steps]}
  - {name: force, type: flag, label: Replace earlier output, help: Replace a checkpoint that is in the folder.}
  - {name: mode, type: choice, choices: [depth, width, tower], advanced: true, label: Mode,
     placeholder: automatic, help: 'The one axis to grow, for a parameter target or when no size is given.'}
  - {name: config, type: text, default: tiny13m, suggestions: [auto, tiny13m], opens: [config], advanced: true,
     label: Target config,
     help: 'A config file or model preset with the new sizes. Where no size is given, auto means a quarter more
       layers, and tiny13m means 13M parameters for a model that is smaller.',
     clears_example: [layers, width]}
  - {name: tower_width, type: integer, minimum: 1, advanced: true, label: Tower width, placeholder: unchanged,
     help: The new width of TinyLiquid's tower.,
     shown_when: [family=TinyLiquid or mode=tower]}
  - {name: tower_layers, type: integer, minimum: 1, advanced: true, label: Tower layers, placeholder: unchanged,
     help: The new number of blocks in TinyLiquid's tower.,
     shown_when: [family=TinyLiquid or mode=tower]}
  - {name: placement, type: choice, choices: [append, interleave], default: append, advanced: true,
     label: New layers, help: 'Put new layers after the old ones, or spread them among them.'}
  - {name: init, type: choice, choices: [exact, stack, noise, zeros], default: exact, advanced: true,
     label: Method, help: 'How new weights are initialised. All but exact change the output or cannot learn, and are for comparison.'}
  - {name: dtype, type: choice, choices: [auto, float32, bfloat16, float16], default: auto, advanced: true,
     label: Stored type, help: "auto keeps each tensor's type, but stores rescaled 16-bit tensors in fp32, so that the result stays exact."}
  - {name: plan, type: flag, advanced: true, label: Plan only, help: Show the new shape and write nothing.}
  - {name: batch_size, type: integer, default: 16, minimum: 1, maximum: 1000000, advanced: true,
     label: Rows per window, help: The sequences in a validation window and in a training batch.,
     needs: [verify or train_steps]}
  - {name: seq, type: integer, default: 256, minimum: 1, maximum: 1000000, advanced: true,
     label: Sequence length, unit: tokens, help: The tokens in one sequence.,
     needs: [verify or train_steps],
     slider: [16, 8192]}
  - {name: n_batches, type: integer, default: 20, minimum: 1, maximum: 1000000, advanced: true, label: Windows,
     help: How many validation windows are scored.,
     needs: [verify or train_steps]}
  - {name: tolerance, type: number, default: 0.001, minimum: 0, advanced: true, label: Loss tolerance,
     unit: nats, help: Verification fails when the loss moves by more.,
     needs: [verify]}
  - {name: logit_tolerance, type: number, minimum: 0, advanced: true, label: Logit tolerance,
     placeholder: '0.01, or none where 16 bits round the result or experts are widened',
     help: Verification fails when a logit moves by more.,
     needs: [verify]}
  - {name: train_steps, type: integer, minimum: 1, maximum: 1000000000, advanced: true, label: Training steps,
     placeholder: no training, help: 'Train the grown, the ungrown and a fresh model for so many steps, and compare.',
     needs: [not plan]}
  - {name: train_data, type: path, opens: [tokens, text], advanced: true, label: Training data, help: 'A token file or a text to train on.',
     needs: [train_steps],
     shown_when: [train_steps]}
  - {name: train_lr, type: number, default: 0.0003, minimum: 0, advanced: true, label: Learning rate,
     help: Adam's rate in that comparison.,
     needs: [train_steps],
     shown_when: [train_steps]}
  - {name: script, type: path, advanced: true, opens: [script], executes: true, label: Model script,
     placeholder: none needed for a transformers model, help: A Python file whose build(config) gives your own class to verify with.,
     needs: [verify or train_steps]}
  - {name: engine, type: choice, choices: [auto, native, python], default: auto, advanced: true, label: Engine,
     help: 'auto takes the native engine where it implements the model, and otherwise transformers in Python.',
     needs: [verify or train_steps]}
  - {name: trust_remote_code, type: flag, advanced: true, executes: true, label: "Run the model's own code",
     help: 'Run the Python code that comes with the model, in its folder or its repository.',
     needs: [verify or train_steps]}
  - {name: python, type: text, advanced: true, executes: true, label: Python,
     placeholder: the active one with PyTorch, help: The interpreter that runs a script or transformers.}
  - {name: tokenizer, type: path, advanced: true, label: Tokenizer, placeholder: the model's own,
     help: The tokenizer.json that encodes a text.,
     needs: [verify or train_steps, not data_format=uint16, not data_format=uint32]}
  - {name: data_format, type: choice, choices: [auto, uint16, uint32, text], default: auto, advanced: true,
     label: Data format, help: How the data files are read.,
     needs: [verify or train_steps]}
  - {name: override, type: text, list: true, advanced: true, label: Config overrides,
     help: "Corrections to the base's config, each as key=value."}
  - {name: device, type: text, default: auto, suggestions: [auto, cpu, cuda], advanced: true, label: Device,
     help: 'Where verification and training run: auto, cpu, cuda or cuda:N.',
     needs: [verify or train_steps, not plan]}
  - {name: threads, type: integer, default: 4, minimum: 1, maximum: 1024, advanced: true, label: Threads,
     help: The most CPU threads for verification and training.,
     needs: [verify or train_steps or threads=1]}
  - {name: seed, type: integer, default: 0, minimum: 0, advanced: true, label: Seed,
     help: The same seed gives the same bytes.}
preview: {plan: true}
timed: [not plan, verify or train_steps]
form_defaults: {ckpt: grown-model, config: auto}
actions:
  - {title: Grow with a quick check, parameters: {verify: true, batch_size: 1, seq: 64, n_batches: 4}}
examples:
  - title: Grow a tiny Llama by a third, and prove it unchanged
    parameters:
      base: ${resources}/examples/tiny-llama
      ckpt: ${scratch}/tiny-llama-grown
      layers: 4
      width: 64
      verify: true
      batch_size: 2
      seq: 64
