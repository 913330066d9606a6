tensorbench_library(embed_tool
    SOURCES
        cache_report.cpp cautions.cpp embed_tool.cpp read_experiment.cpp read_trace.cpp read_training.cpp
        reporter.cpp run_log.cpp shapes_report.cpp size_report.cpp sweep.cpp training_reporter.cpp training_run.cpp
    LINK embedding embedding_training interpreter)
tensorbench_plugin(embed SOURCES embed.cpp LINK embed_tool)
tensorbench_plugin(embed TORCH MODULE embed_torch SOURCES embed_torch.cpp LINK embed_tool embedding_torch torch_device)
