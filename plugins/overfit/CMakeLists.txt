tensorbench_plugin(overfit TORCH SOURCES overfit.cpp overfit_report.cpp LINK built_in_model overfit scripts)
