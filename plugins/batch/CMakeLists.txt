# From flags to traces. `plan` links it too, so that its cells are this tool's answers.
tensorbench_library(batch_recipes TORCH SOURCES dry_runs.cpp recipe_flags.cpp LINK job model_job)

tensorbench_plugin(batch TORCH
    SOURCES assumptions.cpp batch.cpp conclusion.cpp config_verdict.cpp next_steps.cpp
            pasted_axolotl.cpp pasted_programs.cpp pasted_run.cpp pasted_settings.cpp
            study.cpp study_report.cpp trainer_rules.cpp training_config.cpp
    LINK batch_recipes job model_job timeline_report)
if(TARGET plugin_batch)
    add_dependencies(plugin_batch batch-trial)
endif()

tensorbench_plugin(batch MODULE batch_command SOURCES command.cpp LINK memory_command ${CMAKE_DL_LIBS})
add_dependencies(plugin_batch_command batch-supervisor)
