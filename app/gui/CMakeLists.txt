tensorbench_program(tensorbench-gui QT SOURCES main.cpp LINK ui)
if(TARGET tensorbench-gui)
    install(TARGETS tensorbench-gui COMPONENT gui)
endif()
