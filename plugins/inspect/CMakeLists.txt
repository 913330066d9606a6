tensorbench_plugin(inspect SOURCES comparison_report.cpp inspect.cpp values_report.cpp LINK inspection)
