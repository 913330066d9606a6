// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/plan_json.h"

#include "core/base/errors.h"

#include <utility>

namespace tensorbench::contraction {

std::string fingerprintOf(const Tree& tree)
{
    Json parts = Json::array({tree.network.inputs, tree.network.output, tree.network.sizes});
    for (const auto& [label, projection] : tree.slices) {
        if (projection)
            parts.push_back(Json::array({label, *projection}));
    }
    return fmt::format("{:016x}", std::hash<std::string>()(parts.dump()));
}

Json planToJson(const Tree& tree)
{
    return {{"network", fingerprintOf(tree)}, {"merges", tree.merges}, {"sliced", loopedLabels(tree)}};
}

Tree withJsonPlan(Tree tree, const Json& plan)
{
    if (plan.at("network") != fingerprintOf(tree))
        badInput("The network is not the one that the job began with. Was its file changed?");
    const auto merges = plan.at("merges").get<Merges>();
    const auto sliced = plan.at("sliced").get<Labels>();
    const auto takeOnce = [](std::vector<char>& isFree, int number) {
        if (number < 0 || number >= std::ssize(isFree) || std::exchange(isFree[number], 0) == 0)
            runFailed("The tree's steps or slices are damaged.");
    };
    if (merges.size() + 1 != tree.network.inputs.size())
        runFailed("The tree has the wrong number of steps.");
    std::vector<char> isUnused(tree.network.inputs.size(), 1);
    for (const auto& [left, right] : merges) {
        takeOnce(isUnused, left);
        takeOnce(isUnused, right);
        isUnused.push_back(1);
    }
    tree = withSlices(std::move(tree), {});
    std::vector<char> isUnsliced(tree.network.sizes.size(), 1);
    for (const Labels& labels : {slicedLabels(tree.slices), sliced}) {
        for (const Label label : labels)
            takeOnce(isUnsliced, label);
    }
    if (merges != tree.merges)
        tree.axisOrders.clear();
    tree.merges = merges;
    return withSlices(std::move(tree), sliced);
}

} // namespace tensorbench::contraction
