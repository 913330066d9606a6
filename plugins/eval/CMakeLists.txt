tensorbench_plugin(eval TORCH SOURCES eval.cpp records.cpp scorer.cpp text_windows.cpp token_table.cpp LINK model_job)
