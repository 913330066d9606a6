tensorbench_library(models
    SOURCES
        config_reader.cpp model_config.cpp model_data.cpp model_source.cpp parameter_specs.cpp rope.cpp
        stored_weights.cpp validation_set.cpp windows.cpp
    LINK base formats)

tensorbench_library(networks TORCH
    SOURCES
        checkpointing.cpp device.cpp gpt2.cpp llama.cpp network.cpp operators.cpp optimizer.cpp
        tiny_liquid.cpp training_step.cpp weights.cpp
    LINK models)

tensorbench_library(evaluation TORCH SOURCES evaluation.cpp language_model.cpp LINK networks scripts)
