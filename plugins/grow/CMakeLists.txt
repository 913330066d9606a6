# Planning and writing need no LibTorch, which would cost a second and 200 MB to load.
tensorbench_library(grow_job SOURCES grow_job.cpp grow_warnings.cpp LINK growth model_inputs)
tensorbench_plugin(grow SOURCES grow.cpp LINK grow_job)
tensorbench_plugin(grow MODULE grow_torch TORCH SOURCES grow_torch.cpp LINK grow_job growth_verification model_job)
