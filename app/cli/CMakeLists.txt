find_package(CLI11 REQUIRED)

tensorbench_program(tensorbench
    SOURCES arguments.cpp doctor.cpp exports.cpp help.cpp main.cpp progress_line.cpp terminal_run.cpp
    LINK job_host CLI11::CLI11)
install(TARGETS tensorbench RUNTIME DESTINATION bin COMPONENT cli)
