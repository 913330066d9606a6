# Components: `cli` and `gui`, and `bundled`, the small libraries that a server may lack.
# Every path is relative to the prefix, so an installed tree can be moved.

set(root "${PROJECT_SOURCE_DIR}")
install(DIRECTORY "${root}/resources/" DESTINATION share/tensorbench COMPONENT cli PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${root}/python" DESTINATION lib/tensorbench COMPONENT cli PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${root}/include/" DESTINATION include COMPONENT cli)
install(DIRECTORY "${root}/docs" "${root}/examples" DESTINATION share/doc/tensorbench COMPONENT cli)
install(FILES "${root}/README.md" "${root}/LICENSE" DESTINATION share/doc/tensorbench COMPONENT cli)
install(FILES linux/TensorbenchConfig.cmake DESTINATION lib/cmake/Tensorbench COMPONENT cli)
install(FILES linux/tensorbench.1 DESTINATION share/man/man1 COMPONENT cli)
install(FILES linux/completion.bash DESTINATION share/bash-completion/completions RENAME tensorbench COMPONENT cli)

if(TENSORBENCH_GUI)
    install(FILES linux/tensorbench.desktop DESTINATION share/applications COMPONENT gui)
    install(FILES linux/tensorbench.xml DESTINATION share/mime/packages COMPONENT gui)
    install(FILES "${root}/resources/icons/tensorbench.svg" DESTINATION share/icons/hicolor/scalable/apps
            COMPONENT gui)
endif()

install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:tensorbench>"
         MODULES "$<TARGET_FILE:plugin_embed>" "$<TARGET_FILE:plugin_inspect>" RESOLVED_DEPENDENCIES_VAR libraries
         PRE_INCLUDE_REGEXES "^lib(fmt|yaml-cpp|utf8proc|csv|hwy|zip|bz2)" PRE_EXCLUDE_REGEXES ".")
    file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/tensorbench" FOLLOW_SYMLINK_CHAIN)
]] COMPONENT bundled)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME tensorbench)
set(CPACK_PACKAGE_VENDOR Tensorbench)
set(CPACK_PACKAGE_CONTACT "Tensorbench maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Workbench for the questions to ask before spending GPU hours")
set(CPACK_PACKAGE_DESCRIPTION "Sizes batches, benchmarks embedding tables, costs contraction trees, checks\n\
models and grows checkpoints. `tensorbench setup` installs LibTorch for a user.")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_SOURCE_DIR}/CpackOptions.cmake")
set(CPACK_SYSTEM_NAME "linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS python3-venv)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, slurm-client, nlohmann-json3-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${TORCH_ROOT}/lib")
if(TENSORBENCH_GUI)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins, fonts-inter | fonts-dejavu-core")
endif()
include(CPack)
