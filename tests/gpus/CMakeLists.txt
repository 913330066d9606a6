add_executable(choose_gpu EXCLUDE_FROM_ALL choose_gpu.cpp)
target_link_libraries(choose_gpu PRIVATE base)
target_precompile_headers(choose_gpu REUSE_FROM pch_plain)
set_target_properties(choose_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test-programs")
add_dependencies(tests choose_gpu)

# The tests build the mock driver themselves. It is listed here for the linter.
add_library(mock_driver OBJECT EXCLUDE_FROM_ALL ../mock_driver.cpp)
