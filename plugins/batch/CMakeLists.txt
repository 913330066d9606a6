tensorbench_plugin(batch TORCH SOURCES batch.cpp conclusion.cpp study.cpp study_report.cpp LINK model_job)
if(TARGET plugin_batch)
    add_dependencies(plugin_batch batch-trial)
endif()
