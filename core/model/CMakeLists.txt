# Apart from the rest, because `tensorbench setup` and `doctor` need it too.
tensorbench_library(interpreter SOURCES python/interpreter.cpp LINK base)

tensorbench_library(models
    SOURCES
        bos_token.cpp config_reader.cpp data_set.cpp model_config.cpp model_data.cpp model_source.cpp
        parameter_specs.cpp passages.cpp rope.cpp shallow_config.cpp stored_weights.cpp windows.cpp
        python/exchange_file.cpp python/libraries.cpp python/python_process.cpp
        python/transformers_config.cpp python/python_device.cpp python/weight_matching.cpp
    LINK formats interpreter memory)

# Opens models for their memory. It loads LibTorch on demand, and does without where there is none.
tensorbench_library(sizers
    SOURCES
        local_gpu.cpp model_options.cpp sizer.cpp threads.cpp native/native_sizer.cpp
        native/trial_process.cpp python/description.cpp python/python_sizer.cpp
    LINK models torch_loader)

tensorbench_library(torch_device TORCH SOURCES native/device.cpp LINK base)

tensorbench_library(networks TORCH
    SOURCES
        native/checkpointing.cpp native/gpt2.cpp native/llama.cpp native/network.cpp
        native/operators.cpp native/optimizer.cpp native/scoring_linear.cpp native/tiny_liquid.cpp
        native/weights.cpp
    LINK models torch_device)

tensorbench_library(memory_torch TORCH
    SOURCES native/block_observer.cpp native/builtin_steps.cpp native/meta_kernels.cpp native/recorder.cpp
    LINK networks ${CMAKE_DL_LIBS})

tensorbench_library(engines TORCH
    SOURCES evaluation.cpp open_model.cpp native/native_model.cpp python/python_model.cpp
    LINK networks sizers)

tensorbench_program(batch-trial TORCH SOURCES native/trial_main.cpp LINK memory_torch)
if(TARGET batch-trial)
    set(folder lib/tensorbench/plugins/batch)
    set_target_properties(batch-trial PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    install(TARGETS batch-trial RUNTIME DESTINATION "${folder}" COMPONENT cli)
endif()
