interface: 1
name: embed
title: Embeddings
question: How fast are my embedding tables?
icon: table
order: 20
description: >-
  Times the lookup of a batch in all your embedding tables, in FBGEMM's row formats, checks the output, and shows
  how near it comes to what the memory allows. Lists of batch sizes, bag sizes, precisions or threads run as a sweep.
drop_hint: Drop a JSON or CSV file of table shapes, or paste them from a spreadsheet. A dropped trace is replayed on them.
modules:
  - {name: embed, when: [dry_run, benchmark_path, train]}
  - {name: embed_torch, when: [compare, use_gpu, device], torch: true}
  - {name: embed}
preview: {dry_run: true, output: "", save_sample: ""}
actions:
  - {title: Compare with FBGEMM, parameters: {compare: true}}
examples:
  - title: A recommender's ten tables
    parameters:
      shapes_file: ${resources}/examples/embed/recommender.csv
      batch_size: 128
  - title: Batch sizes and precisions
    parameters:
      shapes_file: ${resources}/examples/embed/recommender.csv
      batch_size: [16, 64, 256, 1024]
      weights_precision: [fp16, int8, int4]
      warmup_runs: 1
      test_runs: 3
      iters: 30
  - title: A training step
    parameters:
      shapes_file: ${resources}/examples/embed/recommender.csv
      train: true
      optimizer: [sgd, rowwise-adagrad]
      batch_size: 256
      warmup_runs: 1
      iters: 30
    keeps: [train, optimizer]
parameters:
  - name: shapes_file
    type: path
    label: Shapes file
    opens: [shapes]
    needs: [not shapes]
    help: >-
      The rows, the width and optionally the bag size and name of each table: JSON such as [[1460, 16], [583, 32]],
      or CSV or TSV. A bag size with a fraction gives bags of varying length.
  - name: shapes
    type: text
    label: Tables
    editor: table
    suggestions: [Rows, Width, Bag size, Name]
    clears_example: all
    help: The shapes themselves, one table a line or as JSON. They take the place of the shapes file.
  - name: batch_size
    type: integer
    label: Batch size
    list: true
    default: 32
    minimum: 1
    maximum: 100000000
    help: Samples in a batch.
  - name: bag_size
    type: integer
    label: Bag size
    list: true
    default: 13
    minimum: 1
    maximum: 1000000
    needs: [not trace, not bag_size_list]
    help: Rows pooled for each sample (the pooling factor), in tables with no bag size of their own.
  - name: weights_precision
    type: choice
    label: Precision
    list: true
    choices: [fp32, fp16, bf16, fp8, int8, int4, int2]
    default: fp16
    help: How the tables are stored.
  - name: threads
    type: integer
    label: Threads
    list: true
    default: 1
    minimum: 1
    maximum: 1024
    help: Threads that share the bags of a batch.
  - name: compare
    type: flag
    label: Compare
    help: Race against FBGEMM's kernels and PyTorch's operators, on the same tables and requests.
  - name: train
    type: flag
    label: Train
    help: >-
      Time a training step on the CPU: the lookup, the backward pass and the update of fp32 or fp16 tables. Outputs
      and gradients are fp32. With --compare, the rival is FBGEMM's training operator, from fbgemm_gpu.
  - name: optimizer
    type: choice
    label: Optimizer
    list: true
    choices: [sgd, rowwise-adagrad]
    default: sgd
    needs: [train]
    help: How training updates a row. Row-wise Adagrad keeps one fp32 number for each row.
  - {name: use_gpu, type: flag, label: Use the GPU, help: Run on CUDA.}
  - name: output_dtype
    type: choice
    label: Output type
    advanced: true
    choices: [fp32, fp16, bf16, int8, int4]
    default: fp16
    needs: [not train or output_dtype=fp32]
    help: The type of the pooled values. int8 is for the CPU or FBGEMM's script, and int4 for the script only.
  - name: pooling
    type: choice
    label: Pooling
    advanced: true
    choices: [sum, mean, none]
    default: sum
    help: How the rows of a bag are combined. With none, all tables need the same width.
  - {name: weighted, type: flag, label: Weighted, advanced: true, help: Give each index a random weight.}
  - name: bag_size_list
    type: integer
    label: Bag size of each table
    advanced: true
    list: true
    minimum: 1
    maximum: 1000000
    needs: [not trace]
    help: One bag size for each table, in place of those in the shapes.
  - name: alpha
    type: number
    label: Zipf exponent
    advanced: true
    default: 1
    minimum: 0
    maximum: 100
    help: Above 1, a few rows get most requests, as in real traffic. Up to 1, all rows are equally likely.
  - name: reuse
    type: number
    label: Reuse
    advanced: true
    default: 0
    minimum: 0
    maximum: 1
    help: The share of indices that repeat those of the previous batch.
  - name: trace
    type: path
    label: Recorded requests
    advanced: true
    opens: [checkpoint, requests]
    placeholder: random requests
    help: >-
      A torch or safetensors file to replay, perhaps packed with gzip: `indices` and `offsets`, or TorchRec's `values`
      and `lengths`, and optionally `weights`. It also gives each table's hit rate against cache size.
  - name: trace_ids
    type: choice
    label: Their ids
    advanced: true
    choices: [auto, rows, hashed]
    default: auto
    needs: [trace]
    help: >-
      A row outside its table is refused, and a hashed id is taken modulo the table's rows. auto takes the ids as
      hashed, with a warning, if any lies beyond int32.
  - name: max_rows
    type: integer
    label: Row cap
    advanced: true
    minimum: 1
    placeholder: no cap
    help: Cut larger tables down to this many rows, so that they fit in memory.
  - name: memory_limit
    type: size
    label: Memory limit
    advanced: true
    minimum: 1
    placeholder: the free memory
    needs: [not benchmark_path or not use_gpu or dry_run]
    help: Refuse tables that need more of the host's memory than this.
  - name: warmup_runs
    type: integer
    label: Warm-up runs
    advanced: true
    default: 5
    minimum: 0
    maximum: 100000
    help: Runs that are shown but not counted.
  - name: test_runs
    type: integer
    label: Test runs
    advanced: true
    default: 5
    minimum: 1
    maximum: 100000
    help: Runs that count. Each draws new requests.
  - name: iters
    type: integer
    label: Batches in a run
    advanced: true
    minimum: 1
    maximum: 1000000
    placeholder: 100, or fewer large ones
    help: Batches that each run times.
  - name: huge_pages
    type: choice
    label: Huge pages
    advanced: true
    choices: ["on", "off"]
    default: "on"
    needs: [not benchmark_path, not use_gpu, not device=cuda]
    help: Ask the system for huge pages, for everything that is compared.
  - name: kernel
    type: choice
    label: CPU kernel
    advanced: true
    choices: [auto, portable, avx2, avx512, neon]
    default: auto
    needs: [not benchmark_path, not use_gpu, not device=cuda]
    help: The instruction set of our kernel. auto takes the widest that the processor has.
  - name: device
    type: text
    label: Device
    advanced: true
    suggestions: [auto, cpu, cuda]
    placeholder: cpu, or cuda with the GPU switched on
    help: cpu, cuda, cuda:N, or auto for a GPU where there is one.
  - name: fp8_exponent_bits
    type: integer
    label: fp8 exponent bits
    advanced: true
    default: 4
    minimum: 1
    maximum: 7
    needs: [weights_precision=fp8]
    shown_when: [weights_precision=fp8]
    help: Of the seven bits after the sign.
  - name: fp8_exponent_bias
    type: integer
    label: fp8 exponent bias
    advanced: true
    default: 7
    minimum: 1
    maximum: 63
    needs: [weights_precision=fp8]
    shown_when: [weights_precision=fp8]
    help: Subtracted from the stored exponent.
  - {name: seed, type: integer, label: Seed, advanced: true, default: 42, help: For the tables and the requests.,
     needs: [not benchmark_path]}
  - name: output
    type: path
    label: Log file
    advanced: true
    output: true
    replaces: timings
    help: Also write the result lines to this file, as they come.
  - name: save_sample
    type: path
    label: Sample file
    advanced: true
    output: true
    replaces: sample
    help: Write the tables, the last batch and its output to this safetensors file, to check them elsewhere.
  - name: dry_run
    type: flag
    label: Dry run
    advanced: true
    help: Only print the command and the sizes. Nothing is allocated, run or written.
  - name: benchmark_path
    type: path
    label: FBGEMM's script
    advanced: true
    executes: true
    placeholder: the built-in kernels
    help: Run this benchmark script instead, such as fbgemm_gpu/bench/tbe/tbe_inference_benchmark.py.
  - name: benchmark_cmd
    type: text
    label: Its subcommand
    advanced: true
    default: nbit-device-with-spec
    needs: [benchmark_path]
    shown_when: [benchmark_path]
    help: The subcommand of the benchmark script.
  - name: python
    type: text
    label: FBGEMM's interpreter
    advanced: true
    executes: true
    placeholder: python3
    shown_when: [benchmark_path or train]
    needs: [benchmark_path or train, benchmark_path or compare]
    help: The Python that runs FBGEMM's script or its training operator. It needs fbgemm_gpu.
