# Lets the Python tests hold the parts that no tool exposes against PyTorch, NumPy and tokenizers.
tensorbench_program(formats_driver SOURCES driver.cpp LINK models)
set_target_properties(formats_driver PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(tests formats_driver)
