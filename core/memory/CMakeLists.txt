tensorbench_library(memory
    SOURCES
        allocator/caching_allocator.cpp allocator/cards.cpp allocator/target.cpp
        search/advice.cpp search/forecast.cpp search/search.cpp
        trace/breakdown.cpp trace/scaling.cpp trace/trace.cpp
        trial.cpp
    LINK base)
