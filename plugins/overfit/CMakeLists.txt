tensorbench_plugin(overfit TORCH
    SOURCES overfit.cpp overfit_report.cpp overfit_verdict.cpp run_report.cpp sweep_report.cpp
    LINK model_job overfit)
