# Not a tool: the code that several tools share.
tensorbench_library(model_inputs SOURCES model_inputs.cpp LINK models)
tensorbench_library(engine_job SOURCES engine_job.cpp LINK model_inputs sizers)
tensorbench_library(model_job TORCH SOURCES model_job.cpp LINK engine_job engines)
tensorbench_library(timeline_report SOURCES timeline_report.cpp LINK memory)
