tensorbench_library(job
    SOURCES attachments.cpp catalog.cpp dependencies.cpp given_defaults.cpp input_watch.cpp job_files.cpp
            manifest.cpp outputs.cpp parameters.cpp pdf_export.cpp request.cpp targets.cpp tasks.cpp
            value_warnings.cpp worker.cpp
    LINK report formats)

# The child's side, which loads modules. Only the command line has it.
tensorbench_library(job_host SOURCES libtorch.cpp loaded_module.cpp worker_host.cpp LINK job ${CMAKE_DL_LIBS})
