tensorbench_plugin(doctor
    SOURCES card_checks.cpp check.cpp check_report.cpp doctor.cpp redaction.cpp schedule.cpp tool_checks.cpp
    LINK interpreter job_host)
tensorbench_plugin(doctor MODULE doctor_probe TORCH SOURCES probe.cpp LINK memory_torch)
