# Its time goes to Python and core/, and -O1 compiles faster.
string(REPLACE -O2 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

tensorbench_plugin(plan TORCH
    SOURCES cards.cpp cell.cpp known_cells.cpp plan.cpp plan_report.cpp recommendation.cpp solver.cpp
    LINK batch_recipes)
