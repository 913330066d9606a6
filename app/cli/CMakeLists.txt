find_package(CLI11 REQUIRED)

tensorbench_program(tensorbench
    SOURCES arguments.cpp card_offer.cpp doctor.cpp exports.cpp findings.cpp help.cpp main.cpp piped_call.cpp
            progress_line.cpp setup.cpp terminal_run.cpp
    LINK interpreter job_host memory CLI11::CLI11)
install(TARGETS tensorbench RUNTIME DESTINATION bin COMPONENT cli)
# Otherwise CMake pads the build tree's path with empty entries, which load libraries from the current folder.
set_target_properties(tensorbench PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/tensorbench" BUILD_WITH_INSTALL_RPATH ON)
# An RPATH, unlike a RUNPATH, also finds the bundled libraries that the tools' modules need.
target_link_options(tensorbench PRIVATE LINKER:--disable-new-dtags)

# conda's LibTorch needs its own, newer C++ library, which must be the one that the program starts with.
if(EXISTS "${TORCH_ROOT}/lib/libstdc++.so.6")
    set_target_properties(tensorbench PROPERTIES BUILD_RPATH "${TORCH_ROOT}/lib" BUILD_WITH_INSTALL_RPATH OFF)
endif()
