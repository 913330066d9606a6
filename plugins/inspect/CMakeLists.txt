tensorbench_plugin(inspect
    SOURCES adapter_report.cpp comparison_report.cpp inspect.cpp trainer_report.cpp values_report.cpp
    LINK inspection)
