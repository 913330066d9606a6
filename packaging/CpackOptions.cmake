# CPack reads this once for each generator.
if(CPACK_GENERATOR STREQUAL "TGZ")
    set(CPACK_COMPONENTS_ALL cli bundled)
    set(CPACK_PACKAGE_FILE_NAME "tensorbench-cli-${CPACK_PACKAGE_VERSION}-${CPACK_SYSTEM_NAME}")
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
else()
    list(REMOVE_ITEM CPACK_COMPONENTS_ALL bundled)
endif()
