tensorbench_library(job
    SOURCES attachments.cpp catalog.cpp dependencies.cpp input_watch.cpp manifest.cpp parameters.cpp request.cpp
            targets.cpp worker.cpp
    LINK report)

# The child's side, which loads modules. Only the command line has it.
tensorbench_library(job_host SOURCES libtorch.cpp loaded_module.cpp worker_host.cpp LINK job ${CMAKE_DL_LIBS})
