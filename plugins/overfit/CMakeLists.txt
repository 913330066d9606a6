tensorbench_plugin(overfit TORCH SOURCES overfit.cpp overfit_report.cpp LINK model_job overfit)
