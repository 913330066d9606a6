interface: 1
name: tree
title: Trees
icon: tree
order: 30
question: Where do this contraction's FLOPs go?
description: >
  Shows what each step of a tensor contraction costs in multiply-adds and memory, times it on this machine,
  and searches for a cheaper order. Reads the files of cotengra, omeco and the Einsum Benchmark, an einsum
  equation, or a quantum circuit in OpenQASM 2.
drop_hint: Drop a pickled tree, a JSON network or a QASM circuit, or type an einsum equation.
stdout: verbatim
form_defaults: {minimize: time}
timed: [optimize or moves or time or contract or tensors or save_result or minimize=time]
without_export: {text_only: true}
modules:
  - {name: tree_timed, when: [time, contract, tensors, save_result], torch: true}
  - {name: tree}
parameters:
  - name: file
    type: path
    positional: true
    opens: [tree, network]
    label: Tree, network or circuit
    help: >
      A cotengra pickle, an Einsum Benchmark instance, JSON as cotengra or omeco writes it, a circuit in
      OpenQASM 2, or a report of this tool. A network without a path gets a greedy one.
  - name: equation
    type: text
    label: Or an equation
    placeholder: none; for example ab,bc,cd->ad
    clears_example: all
    help: An einsum equation, in place of a file.
  - name: shapes
    type: text
    list: true
    label: Shapes
    placeholder: the file's; for example 8x64 64x512 512x4
    help: >
      The equation's shapes, one for each tensor (8x64 64x512), or a size for each index (a=8 b=64 c=512). For a file
      without sizes, also one size for all indices.
  - name: optimize
    type: number
    unit: s
    minimum: 0
    label: Optimize for
    placeholder: keep the tree
    help: Seconds to search for a cheaper tree. Stopping early keeps the best so far.
  - name: minimize
    type: choice
    choices: [flops, write, time]
    default: flops
    label: Minimize
    needs: [optimize or moves or max_width or max_memory or minimize=time]
    help: >
      The cost that the search and the slicing reduce: multiply-adds, the elements written, or the predicted time, which
      counts arithmetic, memory traffic and transposes.
  - name: target
    type: text
    label: Card
    suggestions_from: cards.yaml
    placeholder: this machine's CPU
    help: Predict the time for this GPU, such as a100-80gb or rtx-4090.
  - name: max_memory
    type: size
    minimum: 1
    label: Maximum memory
    placeholder: no limit
    help: Slice so that the peak memory stays within this size, such as 8GiB, and show what other limits would cost.
  - name: max_width
    type: number
    minimum: 0
    advanced: true
    label: Maximum width
    placeholder: no limit
    help: Slice until no intermediate has more than 2 to this power elements. 30 is 8 GiB of complex64.
  - name: time
    type: flag
    label: Time it
    help: Estimate the contraction's time by running its matrix products and transposes. After a search, this times the new tree.
  - name: save
    type: path
    output: true
    replaces: tree
    label: Save tree as
    help: Write the network, its path and its slices as JSON that cotengra can load.
  - name: moves
    type: integer
    minimum: 1
    advanced: true
    label: Or search for moves
    clears_example: [optimize]
    help: >
      Search for this many moves instead of --optimize seconds, so that the same seed gives the same tree. A thread
      makes about 20 million moves a second. The search uses one thread unless you give --threads.
  - name: tasks
    type: integer
    minimum: 1
    maximum: 256
    starts_tasks: true
    advanced: true
    label: Tasks
    placeholder: one process
    needs: [optimize or moves or contract or tensors or save_result]
    help: >
      Search and contract in this many Slurm jobs on a cluster, or else in this many processes. Finished slices are
      recorded, so the same command continues a contraction that was cut short.
  - name: bitstring
    type: text
    advanced: true
    label: Bitstring
    placeholder: all zeros
    needs: [not equation]
    help: Which amplitude of a circuit. Qubit 0 comes first, which is the reverse of Qiskit's order.
  - name: index
    type: integer
    default: 0
    advanced: true
    label: Tree number
    needs: [not equation]
    shown_when: [tree_count, not tree_count=1]
    help: Which tree of a file with several. A negative number counts from the end.
  - name: top
    type: integer
    default: 20
    minimum: 0
    advanced: true
    label: Lines per list
    help: How many steps and shapes the text lists. The tables have them all.
  - name: text_only
    type: flag
    advanced: true
    label: Text only
    help: Leave out the tables of steps and shapes and their charts, which take most of the time for a large tree.
  - name: dtype_bytes
    type: integer
    default: 8
    minimum: 1
    advanced: true
    label: Bytes per element
    needs: [not tensors or dtype]
    help: For the memory figures. 8 is taken as complex64 and 16 as complex128.
  - name: dtype
    type: choice
    choices: [float16, bfloat16, float32, float64, complex64, complex128]
    advanced: true
    label: Element type
    placeholder: from bytes per element
    help: Sets the bytes per element, the real FLOPs in a multiply-add, and the type that is timed.
  - name: contract
    type: flag
    advanced: true
    label: Contract it
    help: Time the tree, then contract it for real and compare the value with torch.einsum's.
  - name: tensors
    type: path
    opens: [checkpoint]
    advanced: true
    label: Tensors
    placeholder: the file's, or random values
    help: Contract these inputs, a list saved by torch.save or numpy.savez, or safetensors with numbered names.
  - name: save_result
    type: path
    output: true
    replaces: result
    advanced: true
    label: Save result as
    help: Contract the tree, and write the tensor "result" to this .pt or .safetensors file.
  - name: time_budget
    type: number
    unit: s
    default: 10
    minimum: 0.1
    advanced: true
    label: Timing budget
    needs: [time or contract or tensors or save_result, time or not tasks]
    help: The most time to spend on timing. The times of the remaining steps are predicted.
  - name: memory_limit
    type: size
    minimum: 1048576
    advanced: true
    label: Memory limit
    placeholder: most of the free memory
    needs: [time or contract or tensors or save_result]
    help: The most memory for timing and contracting.
  - name: device
    type: text
    default: auto
    suggestions: [auto, cpu, cuda]
    advanced: true
    label: Device
    needs: [time or contract or tensors or save_result]
    help: Where to time and contract. auto takes a GPU where there is one.
  - name: threads
    type: integer
    minimum: 1
    maximum: 1024
    advanced: true
    label: Threads
    placeholder: all
    needs: [optimize or moves or time or contract or tensors or save_result or minimize=time or threads=1]
    help: For the search, and for timing and predicting on a CPU. With --tasks, for each task.
  - name: seed
    type: integer
    default: 0
    advanced: true
    label: Seed
    needs: [optimize or moves or not tensors, optimize or moves or contract or save_result]
    help: For the search and for random tensors.
actions:
  - {title: Optimize for 10 s, parameters: {optimize: 10, moves: null}}
follow_ups:
  - title: Improve this tree
    keeps: [minimize, target, max_memory, max_width, dtype, dtype_bytes, threads]
    parameters: {file: "${report}", optimize: 10}
  - title: Time this tree
    keeps: [dtype, dtype_bytes, time_budget, memory_limit, device, threads]
    parameters: {file: "${report}", time: true}
  - title: Save this tree…
    keeps: [dtype, dtype_bytes]
    parameters: {file: "${report}", save: tree.json}
examples:
  - title: Improve a random circuit's contraction
    parameters: {file: "${resources}/examples/tree/circuit.json", optimize: 2}
  - title: Compute a circuit's amplitude
    parameters: {file: "${resources}/examples/tree/qaoa.qasm", optimize: 1, contract: true, time_budget: 1}
  - title: Time an einsum
    parameters:
      equation: abc,adf,bdge,cgh->feh
      shapes: [a=128, b=5, c=128, d=4, e=5, f=128, g=4, h=128]
      contract: true
      time_budget: 2
    keeps: [shapes]
