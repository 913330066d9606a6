tensorbench_plugin(eval TORCH SOURCES eval.cpp LINK model_job)
