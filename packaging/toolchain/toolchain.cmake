# For the compiler and libraries from conda-forge, whose CMake must be the one that runs.
cmake_path(GET CMAKE_COMMAND PARENT_PATH programs)
cmake_path(GET programs PARENT_PATH prefix)

set(CMAKE_CXX_COMPILER "${programs}/x86_64-conda-linux-gnu-g++")
set(CMAKE_PREFIX_PATH "${prefix}")
# A library of the system would need the system's glibc.
set(CMAKE_FIND_ROOT_PATH "${prefix}" "${prefix}/x86_64-conda-linux-gnu/sysroot")
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
# Qt was built by a newer GCC. The C++ library that is loaded has its symbols, but this compiler's does not.
add_link_options(LINKER:--allow-shlib-undefined)
