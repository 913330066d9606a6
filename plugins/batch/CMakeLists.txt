# From flags to traces. `plan` links it too, so that its cells are this tool's answers.
tensorbench_library(batch_recipes SOURCES dry_runs.cpp recipe_flags.cpp LINK job engine_job)

# The sanitized build, which has no LibTorch, is for the readers and kernels. TORCH leaves this tool out of it.
if(TENSORBENCH_SANITIZE)
    set(unless_sanitized TORCH)
endif()
tensorbench_plugin(batch ${unless_sanitized}
    SOURCES assumptions.cpp batch.cpp conclusion.cpp config_verdict.cpp next_steps.cpp
            pasted_axolotl.cpp pasted_programs.cpp pasted_run.cpp pasted_settings.cpp
            study.cpp study_report.cpp trainer_rules.cpp training_config.cpp
    LINK batch_recipes timeline_report)

# Both `batch` and `plan` load this one copy of the native engine.
tensorbench_plugin(batch MODULE native_tracer TORCH
    SOURCES "${PROJECT_SOURCE_DIR}/core/model/native/tracer_module.cpp" LINK memory_torch)
if(TARGET plugin_native_tracer)
    add_dependencies(plugin_batch plugin_native_tracer batch-trial)
endif()

tensorbench_plugin(batch MODULE batch_command SOURCES command.cpp LINK memory_command ${CMAKE_DL_LIBS})
add_dependencies(plugin_batch_command batch-supervisor)
