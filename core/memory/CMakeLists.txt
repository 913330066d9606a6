tensorbench_library(memory
    SOURCES
        advice.cpp breakdown.cpp caching_allocator.cpp cards.cpp conclusion.cpp forecast.cpp scaling.cpp
        script_workload.cpp search.cpp study.cpp study_report.cpp target.cpp trace.cpp workload.cpp
    LINK base probe)

tensorbench_library(memory_torch TORCH
    SOURCES builtin_steps.cpp builtin_workload.cpp meta_kernels.cpp recorder.cpp
    LINK memory networks ${CMAKE_DL_LIBS})

tensorbench_program(batch-trial TORCH SOURCES trial_main.cpp LINK memory_torch)
if(TARGET batch-trial)
    set(folder lib/tensorbench/plugins/batch)
    set_target_properties(batch-trial PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    install(TARGETS batch-trial RUNTIME DESTINATION "${folder}" COMPONENT cli)
endif()
