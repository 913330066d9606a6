tensorbench_library(memory
    SOURCES
        allocator/caching_allocator.cpp allocator/cards.cpp allocator/cuda_rules.cpp
        allocator/expandable_allocator.cpp allocator/history.cpp allocator/saved_card.cpp allocator/target.cpp
        recipes/recipe.cpp recipes/sharding.cpp recipes/speed.cpp
        search/advice.cpp search/forecast.cpp search/longest_sequence.cpp search/remedies.cpp search/search.cpp
        snapshot/write_snapshot.cpp
        trace/block_timeline.cpp trace/breakdown.cpp trace/depth.cpp trace/description.cpp
        trace/scaling.cpp trace/trace.cpp
        timeline.cpp trial.cpp
    LINK base)

set(rules "${PROJECT_SOURCE_DIR}/python/tensorbench/engine/cuda_rules.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${rules}")
file(READ "${rules}" text)
file(CONFIGURE OUTPUT generated/cuda_rules.inc CONTENT "R\"json(@text@)json\"" @ONLY)
set_property(SOURCE allocator/cuda_rules.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_subdirectory(command)
add_subdirectory(snapshot)
