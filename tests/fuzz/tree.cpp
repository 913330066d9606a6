// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/contraction/circuits/amplitude.h"
#include "core/contraction/files/equation.h"
#include "core/contraction/files/saved_tree.h"
#include "core/contraction/files/tree_file.h"
#include "core/contraction/listing.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/search/greedy.h"

using namespace tensorbench;
using namespace tensorbench::contraction;

namespace {

void study(Tree tree)
{
    if (std::ssize(tree.merges) + 1 < tree.network.inputCount())
        tree.merges = oriented(greedyMerges(projected(tree)));
    const Analysis analysis(tree);
    const MemoryProfile memory(tree, analysis);
    listing(tree, analysis, {"input", 0, 3, 8});

    const std::string saved = treeToJson(tree);
    try {
        if (Analysis(TreeFile(saved, "saved").read(0).tree).totalFlops() != analysis.totalFlops())
            runFailed("Saving changed the cost: {}", saved);
    } catch (const BadInput& error) {
        runFailed("A saved tree does not open: {}\n{}", error.what(), saved);
    }
}

} // namespace

/// A file of trees, a circuit, a .npy array, or "=EQUATION=SHAPES". What opens must cost the same once it is
/// saved.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    const std::string_view input(data, size);
    try {
        if (const std::size_t second = input.find('=', 1); input.starts_with('=') && second < size) {
            study({parseEquation(input.substr(1, second - 1), input.substr(second + 1))});
        } else if (input.starts_with("\x93NUMPY")) {
            readNpy(input, "input");
        } else {
            TreeFile file(input, "input", "2");
            if (const auto& circuit = file.circuit())
                study(amplitudeNetwork(*circuit, std::vector<bool>(circuit->qubits)));
            else
                study(file.read(file.position(-1)).tree);
            file.arrays();
        }
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
