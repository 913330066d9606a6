# What the keys of each trainer's config mean for memory. plugins/batch/trainer_rules.cpp applies these rules, and
# docs/training-configs.md names the releases that they were checked against.
#
# A section's rules apply in order, so later ones win. A rule has:
#   key        The keys that it is for, separated by spaces. Dots reach into mappings. Without a key, it is a default.
#              A key that is absent, empty or false is skipped, unless `values` names that value.
#   if, unless Facts that must be set, or must not be. Several are separated by spaces.
#   values     An effect for each value, or for each word of a list. "*" stands for any other; without it, others are
#              refused. Values that share an effect are separated by spaces.
#   flag       The flag that, if the user gives it, makes the rule's refusal and notes void.
# The rest of a rule is its effect:
#   more, less, near   The key is not modelled, and the real memory is higher, lower, or about the same. The text says why.
#   refuse     Why the config cannot be sized.
#   follow     The section that reads the key's mapping, or the file that it names.
#   label      What a rule without a key is listed as.
#   FACT       A value for that fact, where $ is the key's own. The facts are flags of `batch`, and those in
#              training_config.cpp from which it derives the other flags.
# A config belongs to the first section of whose `signs` it has one, and else to TRL's.
# A section that `extends` another applies its own `before` rules, then the other's, then its own `rules`.
# `harmless` matches the keys that do not affect memory. Any key that is in neither place is reported as unknown.

optimizers: &optimizers
  adamw_torch: {optimizer: adamw}
  adamw_torch_fused adamw_apex_fused: {optimizer: adamw-fused}
  adamw_8bit adamw_bnb_8bit: {optimizer: adamw-8bit}
  adafactor: {optimizer: adafactor}
  sgd: {optimizer: sgd}
  paged_adamw_8bit: {optimizer: adamw-8bit, less: Its state can be paged out to main memory.}
  paged_adamw_32bit:
    {optimizer: adamw-fused, near: "Taken as fused AdamW. Its state is always fp32, and can be paged out to main memory."}
  adamw_torch_8bit ao_adamw_8bit ao_adamw_fp8: {optimizer: adamw-8bit, near: Taken as the 8-bit AdamW of bitsandbytes.}
  adamw_torch_4bit ao_adamw_4bit lion_8bit paged_lion_8bit rmsprop_bnb_8bit:
    {optimizer: adamw-8bit, less: "Taken as 8-bit AdamW, which has twice its state."}
  adamw_hf optimi_adamw adopt_adamw stable_adamw schedule_free_adamw schedule_free_radam:
    {optimizer: adamw, near: "Taken as AdamW, which has as much state."}
  muon dion lion_32bit paged_lion_32bit rmsprop adagrad: {optimizer: adamw, less: "Taken as AdamW, which has more state."}

attentions: &attentions
  sdpa: {attention: sdpa}
  eager: {attention: eager}
  flash_attention_2 flash_attention_3 flash_attention_4: {attention: flash, needs_no_mask: true}
  "*": {attention: sdpa, needs_no_mask: true, near: "Taken as SDPA, which does not store the scores either."}

types: &types
  auto: {weights: checkpoint}
  float32: {weights: fp32}
  bfloat16: {weights: bf16}
  float16: {weights: fp16}

notes:
  - &pairs "trains on pairs or generated samples, often beside a second model. Supervised fine-tuning and pretraining can be sized from a config; for this, use --command."
  - &saved These layers train in full, with their own copy, gradients and optimizer state.
  - &dora DoRA makes a weight-sized temporary and keeps more activations in each layer.
  - &packing Every row is taken as one full sample.
  - &masked Without flash attention, packed samples need a mask that grows with the square of the row's length.
  - &offload It is kept in main memory, and counted here as on the GPU.
  - &evaluation Evaluation is not sized here; --phase eval does that.
  - &split Each sample or layer is split among GPUs, and counted here as whole.
  - &kernels Fused kernels keep fewer activations.
  - &images Images and audio are not counted.
  - &adapter The stored adapter's own rank and layers apply. Give its folder as the model to size those.
  - &compiled Compiling fuses operators, which changes what is kept.
  - &idle does not train. Give the config for training.
  - &liger Liger's loss is counted, though Liger skips a model that it does not know. Its other kernels keep fewer activations.
  - &noLength sets no limit on the length. Give that of your longest sample with --seq.

# Arguments of transformers.Trainer, which TRL and LLaMA-Factory share.
trainer:
  harmless: >-
    output_dir|run_name|project|(data_)?seed|do_(train|eval|predict)|debug|local_rank|report_to|disable_tqdm|cache_dir|
    trust_remote_code|model_revision|tf32|full_determinism|resume_from_checkpoint|overwrite_.*|(logging|log|save|hub|push_to|
    wandb|trackio|swanlab|dataloader|ddp|adam|lr|warmup|include|dataset|preprocessing)_.*|learning_rate|weight_decay|
    max_(steps|grad_norm|samples)|num_(train_)?epochs|eval_(steps|delay|on_start|dataset|accumulation_steps)|datasets?|
    streaming|load_best_model_at_end|metric_for_best_model|greater_is_better|remove_unused_columns|group_by_length|
    train_sampling_strategy|length_column_name|label_names|neftune_noise_alpha|average_tokens_across_devices|
    torch_empty_cache_steps|torch_compile_.*|ignore_data_skip|use_trackio|
    skip_memory_metrics|low_cpu_mem_usage|lora_alpha|loraplus_.*|(peft_)?use_rslora|use_(wandb|swanlab|tensorboard)|
    early_stopping_.*|chat_template.*|[a-z_]*tokenizer[a-z_]*|[a-z]+_token|[a-z0-9]+_full_eval|prediction_loss_only
  rules:
    - {batch: 8, accumulation: 1, optimizer: adamw-fused}
    - {key: model_name_or_path, model: $}
    - {key: per_device_train_batch_size, batch: $}
    - {key: gradient_accumulation_steps, accumulation: $}
    - {key: optim, flag: optimizer, values: *optimizers}
    - {key: optim_args, flag: optimizer, near: "Arguments such as momentum can add state."}
    - {key: label_smoothing_factor, more: Smoothing keeps another copy of the logits.}
    - {key: use_cache, more: The key-value cache is kept until the forward pass ends.}
    - &someLayers
      key: activation_checkpointing_kwargs.every_n_layers gradient_checkpointing_kwargs.every_n_layers
      values: {"1": {}, "*": {more: Every layer is counted as checkpointed.}}
    - &offloadedInputs {key: activation_checkpointing_kwargs.offload gradient_checkpointing_kwargs.offload, less: *offload}
    - &syncs {key: accelerator_config.gradient_accumulation_kwargs.sync_each_batch, reduces_each_batch: true}
    - {key: torch_compile, near: *compiled}
    - {key: auto_find_batch_size, less: The batch is lowered until it fits.}
    - {key: per_device_eval_batch_size, more: *evaluation}
    - {key: eval_strategy evaluation_strategy, more: *evaluation}
    - {key: parallelism_config, less: *split}
    - &fsdp
      key: fsdp
      flag: shard
      values:
        true full_shard: {shard: fsdp, fp32_copies: true}
        shard_grad_op: {shard: zero2, fp32_copies: true}
        hybrid_shard: {shard: fsdp, fp32_copies: true, near: Give --gpus the GPUs of one node.}
        hybrid_shard_zero2: {shard: zero2, fp32_copies: true, near: Give --gpus the GPUs of one node.}
        no_shard: {shard: ddp}
        offload: {less: *offload}
        auto_wrap: {}
    - {key: fsdp_config, if: shard, follow: fsdp}
    - {key: deepspeed, flag: shard, follow: deepspeed}

trl:
  title: TRL
  extends: trainer
  harmless: >-
    lora_task_type|bnb_4bit_quant_(type|storage)|env|shuffle_dataset|truncation_mode|packing_strategy|eval_packing|
    (completion|assistant)_only_loss|test_split_size|ignore_bias_buffers|pad_to_multiple_of|router_aux_loss_coef|
    num_machines|machine_rank|main_process_.*
  before:
    - {seq: 1024, grad_checkpoint: "on", weights: fp32, autocast: bf16, lora: 16, lora_dropout: 0.05, peft_targets: true}
    - {key: bf16, values: {"true": {autocast: bf16}, "false": {autocast: none}}}
    - {key: fp16, autocast: fp16}
    - {key: gradient_checkpointing activation_checkpointing,
       values: {"true": {grad_checkpoint: "on"}, "false": {grad_checkpoint: "off"}}}
  rules:
    - {key: beta num_generations max_completion_length max_prompt_length reward_funcs reward_model_name_or_path
         reward_model_path desirable_weight precompute_ref_log_probs center_rewards_coefficient use_vllm
         teacher_model_name_or_path, refuse: *pairs}
    - {key: max_seq_length, seq: $}
    - {key: max_length, flag: seq, values: {"null": {refuse: *noLength}, "*": {seq: $}}}
    - {key: torch_dtype dtype, flag: precision, values: *types}
    - {key: attn_implementation, flag: attention, values: *attentions}
    - {key: model_init_kwargs, near: "TRL's own script replaces these with dtype and attn_implementation."}
    - {key: use_peft, adapter: true}
    - {key: lora_r, lora: $}
    - {key: lora_dropout, lora_dropout: $}
    - {key: lora_target_modules, lora_targets: $, peft_targets: false}
    - {key: lora_modules_to_save, if: adapter, more: *saved}
    - {key: lora_target_parameters, if: adapter, more: LoRA on these parameters is not counted.}
    - {key: use_dora, if: adapter, more: *dora}
    - {key: load_in_8bit, quantize: int8}
    - {key: load_in_4bit, quantize: nf4}
    - {key: use_bnb_nested_quant, double_quant: true}
    - {key: load_in_4bit load_in_8bit, if: adapter, less: "With quantised weights, TRL keeps the adapters in bf16."}
    - {key: torch_dtype dtype, values: {float32: {}, "*": {loads_half: true}}}
    - {label: dtype, if: quantize, unless: loads_half, more: "At TRL's default of float32, each layer is dequantised in fp32."}
    - {key: use_liger_kernel use_liger, fused_loss: true, plain_loss: true, less: *liger}
    - {key: liger_kernel_config.fused_linear_cross_entropy, values: {"true": {}, "false": {fused_loss: false}}}
    - key: loss_type
      values:
        nll: {plain_loss: true, more: "Older releases keep copies of the logits, for entropy and accuracy."}
        dft: {plain_loss: true, more: Older releases keep more copies of the logits for this loss.}
        chunked_nll: {}
        "*": {refuse: *pairs}
    - {label: loss_type, unless: plain_loss, flag: fused_loss,
       less: "All the logits are counted, as older releases hold them. Recent ones do not, and --fused-loss is close to them."}
    - {key: packing padding_free, if: needs_no_mask, near: *packing}
    - {key: packing padding_free, unless: needs_no_mask, more: *masked}
    - {key: activation_offloading, less: *offload}
    - {key: accelerate_config config_file, flag: shard, follow: accelerate}
    - {key: num_processes, gpus: $}

llamafactory:
  title: LLaMA-Factory
  signs: stage finetuning_type template cutoff_len lora_rank lora_target dataset dataset_dir export_dir train_dataset
  extends: trainer
  harmless: >-
    template|plot_loss|media_dir|train_on_prompt|mask_history|buffer_size|mix_strategy|interleave_probs|val_size|
    tokenized_path|default_system|tool_format|(enable|preserve)_thinking|ignore_pad_token_for_loss|eval_on_each_dataset|
    disable_shuffling|pissa_.*|create_new_adapter|use_reentrant_gc|rope_scaling|quantization_type|split_special_tokens|
    print_param_status|(galore|apollo|badam|freeze_trainable|freeze_extra|kt|fp8|asft|eaft|pref)_.*|use_llama_pro|
    moe_aux_loss_coef|(ray|master|profiler)_.*|data_shared_file_system|(add|add_special)_tokens|[a-z]+_hub_token
  before:
    - {seq: 2048, grad_checkpoint: "on", weights: checkpoint, autocast: none, adapter: true, lora: 8, double_quant: true}
    - {key: fp16, autocast: fp16}
    - {key: bf16, autocast: bf16}
  rules:
    - {key: train_dataset, refuse: "is in LLaMA-Factory's experimental v1 format. Give the model, with flags for its settings."}
    - {key: export_dir infer_backend, refuse: *idle}
    - {key: do_train, values: {"true": {}, "false": {refuse: *idle}}}
    - {key: stage, values: {sft pt: {}, rm ppo dpo kto: {refuse: *pairs}}}
    - {key: use_mca use_megatron_bridge use_kt use_hyper_parallel,
       refuse: "trains with another engine than transformers. Use --command for it."}
    - {key: cutoff_len, seq: $}
    - key: finetuning_type
      flag: lora
      values:
        lora: {}
        full: {adapter: false}
        freeze: {adapter: false, less: "Taken as full fine-tuning, though only some layers train."}
    - {key: pure_bf16, pure: true}
    - {unless: adapter pure, weights: fp32}
    - {key: lora_rank, lora: $}
    - {key: lora_dropout, lora_dropout: $}
    - {key: lora_target, values: {all: {}, "*": {lora_targets: $}}}
    - {key: additional_target resize_vocab, if: adapter, more: *saved}
    - {key: use_dora, if: adapter, more: *dora}
    - {key: adapter_name_or_path, near: *adapter}
    - {key: quantization_bit, flag: quantize, values: {"4": {quantize: nf4}, "8": {quantize: int8}}}
    - {key: quantization_method, if: quantize, flag: quantize, values: {bnb bitsandbytes: {}}}
    - {key: double_quantization, values: {"true": {}, "false": {double_quant: false}}}
    - {key: disable_gradient_checkpointing, grad_checkpoint: "off"}
    - {key: gradient_checkpointing activation_checkpointing, grad_checkpoint: "on"}
    - key: flash_attn
      flag: attention
      values:
        {auto: {}, sdpa: {attention: sdpa}, disabled: {attention: eager}, fa2 fa3: {attention: flash, needs_no_mask: true}}
    - {key: enable_liger_kernel use_liger_kernel, fused_loss: true, less: *liger}
    - {key: use_unsloth use_v1_kernels shift_attn mixture_of_depths, less: *kernels}
    - {key: use_unsloth_gc, less: *offload}
    - {key: use_galore use_apollo use_badam use_adam_mini use_muon, less: This optimizer has less state than AdamW.}
    - {key: use_dft_loss use_eaft_loss upcast_lmhead_output compute_accuracy, more: It keeps more copies of the logits.}
    - {key: use_asft_loss, more: It runs a reference model too.}
    - {key: upcast_layernorm, more: The norms compute in fp32.}
    - {key: fp8, near: Matrices are multiplied in fp8.}
    - {key: packing, near: *packing}
    - {key: neat_packing, if: needs_no_mask, near: *packing}
    - {key: neat_packing, unless: needs_no_mask, more: *masked}
    - {key: predict_with_generate, more: *evaluation}
    - {key: image_max_pixels video_max_pixels video_fps video_maxlen, more: *images}
    - {key: freeze_vision_tower freeze_multi_modal_projector freeze_language_model, less: Frozen parts are counted as training.}
    - {key: ray_num_workers, gpus: $}

axolotl:
  title: Axolotl
  signs: base_model micro_batch_size sequence_len
  batch_key: micro_batch_size
  harmless: >-
    (test_|pretraining_)datasets?|(mlflow|comet|otel|loss_watchdog|cosine|lisa|jagged|relora|eaft|gptq|ray|profiler|dataset|
    sample_packing|pretrain|streaming|shuffle|eval_table|embedding_lr|merge|skip_prepare|auto_resume|flex_attn|tiled_mlp)_.*|
    (saves|evals)_per_epoch|val_set_size|eval_(sample_packing|max_new_tokens|causal_lm_metrics)|(special_|eot_|added_)?tokens.*|
    strict|train_on_inputs|pad_to_(sequence_len|multiple_of)|min_sample_len|max_packed_sequence_len|curriculum_sampling|
    excess_length_strategy|default_system_message|hf_use_auth_token|push_dataset_to_hub|revision_of_model|use_(ray|mlflow|
    comet|otel_metrics)|is_[a-z]+_derived_model|resize_token_embeddings_to_32x|lora_fan_in_fan_out|torchdistx_path|ddp|
    fsdp_(version|final_state_dict_type)|base_model_ignore_patterns|experimental_skip_move_to_device|reinit_weights|gc_steps|
    total_num_tokens|embedding_lr|peft_init_lora_weights|embeddings_skip_upcast|qlora_sharded_model_loading
  rules:
    - {seq: 512, batch: 1, accumulation: 1, optimizer: adamw-fused, grad_checkpoint: "off", weights: half, autocast: half,
       allocator: expandable}
    - {key: rl reward_model process_reward_model, refuse: *pairs}
    - {key: base_model base_model_config, model: $}
    - {key: model_type type_of_model, values: {automodelforsequenceclassification: {task: classify}, "*": {}}}
    - {key: model_config overrides_of_model_config num_labels, near: Changes to the model's config are not applied; use --override.}
    - {key: sequence_len, seq: $}
    - {key: micro_batch_size, batch: $}
    - {key: gradient_accumulation_steps, accumulation: $}
    - {key: batch_size, samples_per_step: $}
    - {key: optimizer, flag: optimizer, values: *optimizers}
    - {key: optim_args, flag: optimizer, near: "Arguments such as momentum can add state."}
    - {key: bf16, flag: precision, values: {auto true: {}, false null: {weights: fp32, autocast: none}}}
    - {key: float16, weights: fp16}
    - {key: fp16, weights: fp16, autocast: fp16}
    - {key: bf16 bfloat16, values: {"true": {weights: bf16, autocast: bf16}, "*": {}}}
    - key: gradient_checkpointing
      flag: grad_checkpoint
      values: {"true": {grad_checkpoint: "on"}, offload offload_disk unsloth: {grad_checkpoint: "on", less: *offload}}
    - *someLayers
    - *offloadedInputs
    - *syncs
    - {key: eager_attention, attention: eager}
    - {key: sdp_attention, attention: sdpa}
    - {key: flash_attention, attention: flash, casts_embeddings: true, needs_no_mask: true}
    - {key: xformers_attention flex_attention sage_attention s2_attention, attention: sdpa, casts_embeddings: true,
       needs_no_mask: true, near: "Taken as SDPA, which does not store the scores either."}
    - {key: attn_implementation, flag: attention, values: *attentions}
    - {key: attn_implementation, values: {sdpa eager: {}, "*": {casts_embeddings: true}}}
    - {key: adapter, flag: lora, values: {lora: {adapter: true}, qlora: {adapter: true, qlora: true}}}
    - {key: lora_r, lora: $}
    - {key: lora_dropout, lora_dropout: $}
    - {key: lora_target_linear, all_linear: true}
    - {key: lora_target_modules, unless: all_linear, lora_targets: $}
    - {key: lora_target_modules, if: adapter all_linear,
       values: {lm_head embed_tokens: {more: The adapters of the head and the embedding are not counted.}, "*": {}}}
    - {key: lora_modules_to_save peft_trainable_token_indices, if: adapter, more: *saved}
    - {key: lora_target_parameters lora_rank_pattern peft_layer_replication, if: adapter, more: These adapters are not counted.}
    - {key: peft_layers_to_transform lora_exclude_modules, if: adapter, less: Every layer is counted with an adapter.}
    - {key: peft_use_dora, if: adapter, more: *dora}
    - {key: lora_model_dir, near: *adapter}
    - {key: peft, near: These options of peft are not applied.}
    - {key: load_in_8bit, quantize: int8}
    - {key: load_in_4bit, if: qlora, quantize: nf4, double_quant: true}
    - {key: load_in_4bit, unless: qlora, flag: quantize, near: "Axolotl quantises to 4 bits only with `adapter: qlora`."}
    - {key: bnb_config_kwargs.bnb_4bit_use_double_quant, values: {"true": {}, "false": {double_quant: false}}}
    - {key: lora_mlp_kernel lora_qkv_kernel lora_o_kernel lora_embedding_kernel, values: {true false: {chose_kernels: true}}}
    - {label: lora_mlp_kernel, if: adapter, unless: chose_kernels,
       less: "Axolotl turns its LoRA kernels on where it can, and they keep fewer activations."}
    - {key: gptq model_quantization_config model_quantization_config_kwargs quantize_moe_experts qat use_onebitllms fp8,
       near: This kind of quantisation is not applied.}
    - key: plugins
      values:
        axolotl.integrations.liger.ligerplugin: {liger: true}
        axolotl.integrations.cut_cross_entropy.cutcrossentropyplugin: {cut_loss: true}
        axolotl.integrations.swanlab.swanlabplugin axolotl.integrations.lm_eval.lmevalplugin: {}
        axolotl.integrations.kd.kdplugin axolotl.integrations.diffusion.diffusionplugin: {more: This plugin computes another loss.}
        "*": {near: This plugin changes the model or its step.}
    - {key: liger_fused_linear_cross_entropy, if: liger, fused_loss: true}
    - {key: cut_cross_entropy, values: {"true": {}, "false": {cut_loss: false}}}
    - {label: cut_cross_entropy, if: cut_loss, fused_loss: true, casts_embeddings: true, near: Taken as Liger's fused loss.}
    - {key: liger_rope liger_rms_norm liger_rms_norm_gated liger_layer_norm liger_glu_activation liger_swiglu
         liger_cross_entropy, if: liger, less: *kernels}
    - {key: lora_mlp_kernel lora_qkv_kernel lora_o_kernel lora_embedding_kernel chunked_cross_entropy tiled_mlp use_kernels
         flash_attn_cross_entropy flash_attn_rms_norm flash_attn_fuse_mlp flash_attn_fuse_qkv flash_optimum fused_attn_kernel
         use_scattermoe use_sonicmoe unsloth_lora_mlp unsloth_lora_qkv unsloth_lora_o unsloth_cross_entropy_loss, less: *kernels}
    - {key: experts_implementation llama4_linearized_experts gemma4_hybrid_attn_impl, near: The layers of transformers are traced instead.}
    - {key: use_eaft use_dft, more: It keeps more copies of the logits.}
    - {key: fp32_norms, more: The norms compute in fp32.}
    - {key: sample_packing batch_flattening, if: needs_no_mask, near: *packing}
    - {key: sample_packing batch_flattening, unless: needs_no_mask, more: *masked}
    - {key: device_map gpu_memory_limit max_memory, less: The whole model is counted on one GPU.}
    - {key: activation_offloading layer_offloading, less: *offload}
    - {key: selective_checkpointing, more: Some activations are kept and not recomputed.}
    - {key: unfrozen_parameters freeze_mm_modules lisa_n_layers, less: Frozen parts are counted as training.}
    - {key: processor_type image_size, more: *images}
    - {key: torch_compile deepcompile, near: *compiled}
    - {key: auto_find_batch_size, less: The batch is lowered until it fits.}
    - {key: eval_strategy eval_batch_size eval_sequence_len do_causal_lm_eval generate_samples, more: *evaluation}
    - {key: context_parallel_size sequence_parallel_degree tensor_parallel_size expert_parallel_size,
       values: {"1": {}, "*": {less: *split}}}
    - {key: fsdp_config, shard: fsdp, fp32_copies: true, casts_embeddings: true}
    - *fsdp
    - {key: fsdp_config, follow: fsdp}
    - {key: deepspeed, flag: shard, follow: deepspeed}
    - {key: ray_num_workers dp_replicate_size dp_shard_size, values: {"1": {}, "*": {gpus: $}}}
    - {label: attn_implementation, unless: adapter casts_embeddings fp32_copies,
       more: "Without an adapter or flash attention, Axolotl trains the embeddings and norms in fp32."}

fsdp:
  rules:
    - key: sharding_strategy fsdp_sharding_strategy reshard_after_forward fsdp_reshard_after_forward
      flag: shard
      values:
        true full_shard 1: {shard: fsdp}
        false shard_grad_op 2: {shard: zero2}
        no_shard 3: {shard: ddp}
        hybrid_shard 4: {shard: fsdp, near: Give --gpus the GPUs of one node.}
        hybrid_shard_zero2 5: {shard: zero2, near: Give --gpus the GPUs of one node.}
    - {key: activation_checkpointing fsdp_activation_checkpointing, grad_checkpoint: "on"}
    - {key: offload_params fsdp_offload_params cpu_offload, less: *offload}
    - {key: auto_wrap_policy fsdp_auto_wrap_policy,
       values: {transformer_based_wrap: {}, "*": {more: Each layer is counted as gathered on its own.}}}

deepspeed:
  # The configs that Axolotl and LLaMA-Factory ship, by the start of their names, for when the file is not at hand.
  shipped:
    ds_z0: {zero_optimization: {stage: 0}}
    zero1: {zero_optimization: {stage: 1}}
    zero2 ds_z2: {zero_optimization: {stage: 2}}
    zero3 ds_z3: {zero_optimization: {stage: 3}}
  rules:
    - {shard: ddp, fp32_copies: true, casts_weights: true, reduces_each_batch: true}
    - {key: bf16.enabled, values: {"true": {autocast: bf16}, "*": {}}}
    - {key: fp16.enabled, values: {"true": {autocast: fp16}, "*": {}}}
    - key: zero_optimization.stage
      flag: shard
      values: &stages
        "0": {shard: ddp}
        "1": {shard: ddp, less: "Taken as DDP, though ZeRO-1 shards the optimizer's state."}
        "2": {shard: zero2, near: DeepSpeed's buffers differ from PyTorch's.}
        "3": {shard: fsdp, near: "Taken as FSDP. DeepSpeed gathers by its own limits, and has other buffers."}
    - {key: zero_optimization.offload_optimizer.device zero_optimization.offload_param.device, less: *offload}
    - {key: optimizer.type, flag: optimizer, values: {adam adamw fusedadam: {optimizer: adamw-fused}}}
    - {key: tensor_parallel sequence_parallel_size, less: *split}

accelerate:
  # TRL's own, which a config names without a folder.
  shipped:
    single_gpu: {num_processes: 1}
    multi_gpu: {num_processes: 8}
    fsdp1 fsdp2: {num_processes: 8, distributed_type: FSDP}
    zero1: {num_processes: 8, distributed_type: DEEPSPEED, deepspeed_config: {zero_stage: 1}}
    zero2: {num_processes: 8, distributed_type: DEEPSPEED, deepspeed_config: {zero_stage: 2}}
    zero3: {num_processes: 8, distributed_type: DEEPSPEED, deepspeed_config: {zero_stage: 3}}
  rules:
    - {key: num_processes, gpus: $}
    - key: distributed_type
      flag: shard
      values:
        multi_gpu: {}
        fsdp: {shard: fsdp, fp32_copies: true}
        deepspeed: {shard: zero2, fp32_copies: true, casts_weights: true, reduces_each_batch: true}
    - {key: fsdp_config, if: shard, follow: fsdp}
    - {key: deepspeed_config.deepspeed_config_file, flag: shard, follow: deepspeed}
    - {key: deepspeed_config.zero_stage, flag: shard, values: *stages}
    - {key: deepspeed_config.offload_optimizer_device deepspeed_config.offload_param_device, less: *offload}
    - {key: parallelism_config, less: *split}

# The layers that peft adapts when a config names none, by model_type.
peft_targets:
  llama llama4 mistral mixtral qwen2 qwen3 gemma gemma2 gemma3_text stablelm opt gptj gpt_neo: [q_proj, v_proj]
  gpt2 gpt_bigcode: [c_attn]
  bloom gpt_neox falcon: [query_key_value]
  phi: [q_proj, v_proj, fc1, fc2]
  mpt: [Wqkv]
  codegen: [qkv_proj]
  nemotron_h: [q_proj, k_proj, v_proj, o_proj]
