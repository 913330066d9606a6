# Its time goes to Python and core/, and -O1 compiles faster.
string(REPLACE -O2 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# As for `batch`.
if(TENSORBENCH_SANITIZE)
    set(unless_sanitized TORCH)
endif()
tensorbench_plugin(plan ${unless_sanitized}
    SOURCES cards.cpp cell.cpp known_cells.cpp plan.cpp plan_report.cpp recommendation.cpp solver.cpp
    LINK batch_recipes)
if(TARGET plugin_native_tracer)
    add_dependencies(plugin_plan plugin_native_tracer)
endif()
