# Not a tool: the code that the tools which take a model share.
tensorbench_library(model_inputs SOURCES model_inputs.cpp LINK models)
tensorbench_library(model_job TORCH SOURCES model_job.cpp LINK model_inputs engines)
