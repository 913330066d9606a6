tensorbench_plugin(batch TORCH SOURCES batch.cpp conclusion.cpp study.cpp study_report.cpp LINK memory_torch)
if(TARGET plugin_batch)
    add_dependencies(plugin_batch batch-trial)
endif()
