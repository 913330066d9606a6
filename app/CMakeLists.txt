add_subdirectory(cli)
if(TENSORBENCH_GUI)
    add_subdirectory(gui)
endif()
