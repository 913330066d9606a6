# An example of a plugin. docs/plugins.md says how to build and run it.
cmake_minimum_required(VERSION 3.25)
project(LineCount LANGUAGES CXX)

find_package(Tensorbench REQUIRED)

add_library(count MODULE count.cpp)
target_link_libraries(count PRIVATE Tensorbench::Plugin)
set_target_properties(count PROPERTIES PREFIX "")
configure_file(tool.yaml tool.yaml COPYONLY)
