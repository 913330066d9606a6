if(NOT TENSORBENCH_GUI)
    return()
endif()

# Tools that the window has never heard of.
function(tensorbench_window_tool name source)
    cmake_path(REPLACE_FILENAME source tool.yaml OUTPUT_VARIABLE manifest)
    add_library(${name} MODULE EXCLUDE_FROM_ALL ${source} ${ARGN})
    target_link_libraries(${name} PRIVATE timeline_report)
    target_precompile_headers(${name} REUSE_FROM pch_plain)
    set(folder "${PROJECT_BINARY_DIR}/test-plugins-ui/${name}")
    set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${folder}")
    configure_file(${manifest} "${folder}/tool.yaml" COPYONLY)
endfunction()

tensorbench_window_tool(sketch sketch.cpp sketch_memory.cpp) # Has every kind of field and chart.
tensorbench_window_tool(relay relay/relay.cpp) # Makes the offers that it is told to, and waits at a gate.

tensorbench_test(window_test QT
    SOURCES driver.cpp drops_test.cpp faults_test.cpp forms_test.cpp parts_test.cpp released_test.cpp results_test.cpp
            small_disk.cpp window_test.cpp workspace_test.cpp
    LINK ui)
add_dependencies(window_test relay sketch tensorbench tensorbench-gui plugin_embed plugin_inspect plugin_memory)

tensorbench_test(journeys_test QT SOURCES driver.cpp journeys_test.cpp tool_journeys_test.cpp LINK ui)
add_dependencies(journeys_test relay sketch tensorbench)
if(TENSORBENCH_TORCH)
    add_dependencies(journeys_test plugin_batch plugin_eval plugin_grow plugin_tree plugin_tree_timed)
endif()

tensorbench_test(memory_chart_test QT SOURCES driver.cpp memory_chart_test.cpp LINK ui)
add_dependencies(memory_chart_test sketch tensorbench)

# tests/benchmarks/window.py runs this.
tensorbench_program(window_stalls QT SOURCES driver.cpp stalls.cpp LINK ui Qt6::Test)
set_target_properties(window_stalls PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(window_stalls sketch tensorbench plugin_memory)

if(TENSORBENCH_TORCH)
    tensorbench_test(plan_test QT SOURCES driver.cpp plan_test.cpp LINK ui)
    add_dependencies(plan_test tensorbench plugin_batch plugin_plan)
endif()
