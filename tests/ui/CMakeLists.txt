if(NOT TENSORBENCH_GUI)
    return()
endif()

# A tool with every kind of field and chart, which the window has never heard of.
add_library(sketch MODULE EXCLUDE_FROM_ALL sketch.cpp sketch_memory.cpp)
target_link_libraries(sketch PRIVATE timeline_report)
target_precompile_headers(sketch REUSE_FROM pch_plain)
set(folder "${PROJECT_BINARY_DIR}/test-plugins-ui/sketch")
set_target_properties(sketch PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${folder}")
configure_file(tool.yaml "${folder}/tool.yaml" COPYONLY)

tensorbench_test(window_test QT
    SOURCES driver.cpp faults_test.cpp parts_test.cpp released_test.cpp small_disk.cpp window_test.cpp
    LINK ui)
add_dependencies(window_test sketch tensorbench tensorbench-gui plugin_inspect plugin_memory)

tensorbench_test(memory_chart_test QT SOURCES driver.cpp memory_chart_test.cpp LINK ui)
add_dependencies(memory_chart_test sketch tensorbench)

# tests/benchmarks/window.py runs this.
tensorbench_program(window_stalls QT SOURCES driver.cpp stalls.cpp LINK ui Qt6::Test)
set_target_properties(window_stalls PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(window_stalls sketch tensorbench plugin_memory)
