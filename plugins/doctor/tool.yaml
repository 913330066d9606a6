interface: 1
name: doctor
title: GPU check
question: Is anything missing, and do the tools work on my GPU?
description: >
  Without flags, it reports devices, versions and what is missing. With --gpu, it runs the tools on your card and
  checks their results: predicted against measured memory, recovery from running out of memory, the embedding
  kernel, a contraction and a loss. Its report can be attached to a bug.
modules:
  - {name: doctor, when: [gpu]}
  # The check `kernel` runs this one as a job of its own.
  - {name: doctor_probe, torch: true}
parameters:
  - {name: gpu, type: flag, help: Run the checks. All other flags need this one.}
  - name: device
    type: text
    default: auto
    suggestions: [auto, cpu, cuda]
    help: The card, as cuda:N. auto takes the first that PyTorch can use. cpu runs the same checks without a GPU.
  - name: save_card
    type: flag
    help: Save the card's measured size and context in your cards.yaml, without asking.
  - name: checks
    type: choice
    list: true
    choices: [setup, kernel, python-oom, python-fp32, python-amp, python-lora, python-loss, native-oom, native-fp32,
              native-checkpointing, native-amp, native-bf16, native-loss, overfit, embedding, contraction]
    placeholder: all
    help: Run only these. setup and kernel always run, since the others depend on what they find.
  - name: jobs
    type: integer
    minimum: 1
    maximum: 16
    advanced: true
    placeholder: up to 4, as cores and memory allow
    help: The checks that run at a time.
  - name: time_limit
    type: number
    unit: s
    default: 180
    minimum: 0.1
    advanced: true
    help: A check that takes longer is stopped, and fails.
examples:
  - {title: Check the GPU, parameters: {gpu: true}}
  - {title: Measure the second card for batch --target, parameters: {gpu: true, device: "cuda:1", checks: [kernel], save_card: true}}
