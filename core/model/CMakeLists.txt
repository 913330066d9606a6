tensorbench_library(models
    SOURCES
        config_reader.cpp model_config.cpp model_data.cpp model_source.cpp parameter_specs.cpp rope.cpp
        stored_weights.cpp validation_set.cpp windows.cpp
    LINK base formats)

tensorbench_library(networks TORCH
    SOURCES
        native/checkpointing.cpp native/device.cpp native/gpt2.cpp native/llama.cpp native/network.cpp
        native/operators.cpp native/optimizer.cpp native/tiny_liquid.cpp native/weights.cpp
    LINK models)

tensorbench_library(evaluation TORCH SOURCES evaluation.cpp language_model.cpp LINK networks scripts)

tensorbench_library(probe SOURCES python/probe.cpp python/script_workload.cpp LINK memory)
tensorbench_library(scripts TORCH
    SOURCES python/exchange_file.cpp python/script_model.cpp python/weight_matching.cpp LINK probe formats)
tensorbench_library(built_in_model TORCH SOURCES native/built_in_model.cpp LINK networks)

tensorbench_library(memory_torch TORCH
    SOURCES native/builtin_steps.cpp native/builtin_workload.cpp native/meta_kernels.cpp native/recorder.cpp
    LINK probe networks ${CMAKE_DL_LIBS})

tensorbench_program(batch-trial TORCH SOURCES native/trial_main.cpp LINK memory_torch)
if(TARGET batch-trial)
    set(folder lib/tensorbench/plugins/batch)
    set_target_properties(batch-trial PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    install(TARGETS batch-trial RUNTIME DESTINATION "${folder}" COMPONENT cli)
endif()
