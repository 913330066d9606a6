# A tool that misbehaves on request, outside the folder of built-in tools.
add_library(stunt MODULE EXCLUDE_FROM_ALL stunt/stunt.cpp)
target_link_libraries(stunt PRIVATE base)
target_precompile_headers(stunt REUSE_FROM pch_plain)
set_target_properties(stunt PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test-plugins/stunt")
configure_file(stunt/tool.yaml "${PROJECT_BINARY_DIR}/test-plugins/stunt/tool.yaml" COPYONLY)
add_dependencies(tests stunt)

# The packaging tests build the example outside the tree. It is listed here for the linter.
add_library(line_count OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/examples/line-count/count.cpp")
target_link_libraries(line_count PRIVATE base)

tensorbench_test(job_test SOURCES job_test.cpp LINK job)
