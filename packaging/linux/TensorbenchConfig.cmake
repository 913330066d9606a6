# Defines Tensorbench::Plugin, which a plugin's MODULE library links for the header.
include(CMakeFindDependencyMacro)
find_dependency(nlohmann_json)

if(NOT TARGET Tensorbench::Plugin)
    get_filename_component(_tensorbench_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
    add_library(Tensorbench::Plugin INTERFACE IMPORTED)
    target_include_directories(Tensorbench::Plugin INTERFACE "${_tensorbench_include}")
    target_compile_features(Tensorbench::Plugin INTERFACE cxx_std_20)
    target_link_libraries(Tensorbench::Plugin INTERFACE nlohmann_json::nlohmann_json)
endif()
