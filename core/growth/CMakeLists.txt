tensorbench_library(growth
    SOURCES
        base_model.cpp base_watch.cpp families.cpp layer_types.cpp layouts.cpp output.cpp recipes.cpp
        staged_folder.cpp target_config.cpp target_shape.cpp tensor_list.cpp tensor_recipe.cpp
    LINK models Boost::headers)

tensorbench_library(growth_verification TORCH SOURCES verification.cpp LINK engines)
