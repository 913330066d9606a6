find_package(Boost CONFIG REQUIRED)

tensorbench_library(growth
    SOURCES
        base_watch.cpp layouts.cpp output.cpp recipes.cpp staged_folder.cpp target_config.cpp
        target_shape.cpp tensor_recipe.cpp tensor_roles.cpp
    LINK models Boost::headers)

tensorbench_library(growth_verification TORCH SOURCES verification.cpp LINK engines)
