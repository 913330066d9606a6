tensorbench_library(job
    SOURCES attachments.cpp catalog.cpp dependencies.cpp given_defaults.cpp input_watch.cpp job_files.cpp
            manifest.cpp outputs.cpp parameters.cpp pdf_export.cpp request.cpp targets.cpp tasks.cpp
            value_warnings.cpp worker.cpp
    LINK report formats)

tensorbench_library(torch_loader SOURCES libtorch.cpp LINK interpreter ${CMAKE_DL_LIBS})

# The child's side, which loads modules. Only the command line has it.
tensorbench_library(job_host SOURCES loaded_module.cpp worker_host.cpp LINK job torch_loader)
