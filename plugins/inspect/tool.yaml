interface: 1
name: inspect
title: Checkpoint
icon: box
question: What is in this checkpoint?
description: >-
  Lists the tensors and metadata of a torch.save, safetensors or GGUF file, a Hugging Face folder, an adapter, a
  Trainer's folder or a distributed checkpoint, without Python and without running anything that the file names.
  On request it measures the values, compares them with
  another checkpoint's, or exports them to safetensors.
drop_hint: Drop a checkpoint file, or a model's folder.
order: 70
timed: false
print_tables: [metadata if not compare, tensors if not compare, optimizer_state if not compare,
               layer_updates if not compare, statistics, metadata_differences, changes]
parameters:
  - {name: checkpoint, type: path, positional: true, required: true, label: Checkpoint,
     opens: [checkpoint, training_output],
     help: 'A torch.save, safetensors or GGUF file, or the folder of a model, an adapter or a training run.'}
  - {name: filter, type: text, label: Filter, placeholder: all tensors,
     help: 'Lists, measures, compares and exports only paths that contain this, or match a pattern with *.'}
  - {name: stats, type: flag, label: Statistics of every tensor,
     help: 'Reads all the values: range, mean, deviation, zeros, NaN and infinities.'}
  - {name: tensor, type: text, label: Histogram of, placeholder: no tensor,
     help: 'The path of one tensor to measure and plot. In the window, double-click it in the tree.'}
  - {name: compare, type: path, label: Compare with, opens: [checkpoint, training_output], placeholder: nothing,
     help: A second checkpoint. Weights are paired by name however each file wraps them.}
  - {name: export, type: path, output: true, replaces: nothing, label: Export to, placeholder: nothing,
     help: A safetensors file to write.}
  - {name: weights_only, type: flag, advanced: true, label: Weights only,
     help: "Leaves out optimizer state, and gives the weights the model's own names, without wrapper prefixes."}
  - {name: force, type: flag, advanced: true, label: Replace an existing export,
     help: Lets the export replace an existing file. The input is never replaced.}
actions:
  - {title: Check for NaN, parameters: {stats: true}}
examples:
  - title: Look inside a tiny Llama
    parameters: {checkpoint: '${resources}/examples/tiny-llama', tensor: model.embed_tokens.weight}
