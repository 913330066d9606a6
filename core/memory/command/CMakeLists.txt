tensorbench_library(memory_command SOURCES command_trial.cpp LINK memory)

set(folder lib/tensorbench/plugins/batch)
tensorbench_program(batch-supervisor SOURCES supervisor_main.cpp)
set_target_properties(batch-supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
install(TARGETS batch-supervisor RUNTIME DESTINATION "${folder}" COMPONENT cli)
