tensorbench_plugin(batch TORCH SOURCES assumptions.cpp batch.cpp conclusion.cpp dry_runs.cpp recipe_flags.cpp study.cpp study_report.cpp LINK model_job)
if(TARGET plugin_batch)
    add_dependencies(plugin_batch batch-trial)
endif()
