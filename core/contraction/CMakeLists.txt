tensorbench_library(contraction
    SOURCES
        analysis.cpp count.cpp layout.cpp listing.cpp memory_profile.cpp network.cpp rates.cpp slice_ledger.cpp
        circuits/amplitude.cpp circuits/gates.cpp circuits/qasm.cpp circuits/qasm_expression.cpp
        circuits/qasm_tokens.cpp
        files/equation.cpp files/json_tree.cpp files/network_builder.cpp files/numpy_array.cpp
        files/paths.cpp files/pickled_network.cpp files/pickled_tree.cpp files/plan_json.cpp
        files/reported_tree.cpp files/saved_tree.cpp files/tree_file.cpp
        search/annealer.cpp search/annealer_slices.cpp search/costs.cpp search/exact.cpp search/explorer.cpp
        search/greedy.cpp search/label_bits.cpp search/memory_curve.cpp search/partition.cpp search/population.cpp
        search/referee.cpp search/search.cpp search/slicer.cpp search/timed_tree.cpp search/windows.cpp
    LINK base pickle Boost::headers)

tensorbench_library(contraction_timing TORCH
    SOURCES
        timing/contract.cpp timing/kernel.cpp timing/kernel_timer.cpp timing/run_kernel.cpp timing/tensors.cpp
        timing/workload.cpp
    LINK contraction formats)
