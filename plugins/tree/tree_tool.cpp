// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/tree_tool.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/mapped_file.h"
#include "core/contraction/files/equation.h"
#include "core/contraction/files/saved_tree.h"
#include "core/contraction/files/tree_file.h"
#include "core/contraction/listing.h"
#include "core/contraction/search/search.h"
#include "plugins/tree/circuit.h"
#include "plugins/tree/cost_report.h"
#include "plugins/tree/optimization.h"
#include "plugins/tree/search_tasks.h"
#include "plugins/tree/trade_off.h"
#include "plugins/tree/tree_tables.h"

#include <fmt/ranges.h>

namespace tensorbench::contraction {
namespace {

constexpr std::size_t mostTreesListed = 1000;

bool lacksPath(const Tree& tree)
{
    return std::ssize(tree.merges) + 1 < tree.network.inputCount();
}

Tree withPath(Tree tree)
{
    if (lacksPath(tree))
        tree.merges = oriented(greedyMerges(projected(tree)));
    return tree;
}

/// The budget is in moves, so that every run gets the same tree.
Tree brieflySearched(const Job& job, Tree tree)
{
    Search search(std::move(tree), {.moves = 1e6});
    while (!search.waitFor(std::chrono::milliseconds(40)))
        job.throwIfStopped();
    return search.best();
}

void listTrees(const Job& job, TreeFile& file)
{
    const ElementType type = elementTypeOf(job);
    startTreeList(job);
    if (file.size() > mostTreesListed)
        job.warn(fmt::format("Only the first {} of the file's {} trees are compared.", mostTreesListed,
                             file.size()));
    std::size_t axes = 0;
    for (std::size_t position = 0; position < std::min(file.size(), mostTreesListed); ++position) {
        job.throwIfStopped();
        try {
            // The trees share the limit, because a pickle can refer to one tree many times.
            checkIntermediateAxes(axes);
            const Study study(withPath(file.read(position).tree));
            for (const Labels& node : study.analysis.axes)
                axes += node.size();
            addToTreeList(job, position, study, type);
        } catch (const TreeTooLarge& error) {
            return job.warn(fmt::format("Only the first {} trees are compared. {}", position, error.what()));
        } catch (const BadInput& error) {
            job.warn(error.what());
        }
    }
}

void warnOfReading(const Job& job, const LoadedTree& loaded)
{
    if (loaded.splitSteps > 0)
        job.warn(
            fmt::format("The path has {} of more than two operands, split here into pairs at the cheapest "
                        "order found. NumPy runs such a step as one loop nest, which can cost far more.",
                        loaded.splitSteps == 1 ? "a step" : fmt::format("{} steps", loaded.splitSteps)));
    if (!loaded.unreadKeys.empty())
        job.warn(fmt::format("The file's '{:.200}' was not used. The order comes from the first of 'path', "
                             "'ssa_path' and 'tree' that the file has, and the slices from 'sliced'.",
                             fmt::to_string(fmt::join(loaded.unreadKeys, "', '"))));
}

OpenedTree readTree(const Job& job, bool wantsArrays)
{
    if (job.has("file") == job.has("equation"))
        badInput(
            "Give either a file (a pickled tree, a JSON network or a circuit) or --equation with --shapes.");
    const std::string shapes = fmt::to_string(
        fmt::join(job.find<std::vector<std::string>>("shapes").value_or(std::vector<std::string>()), " "));
    if (job.has("equation"))
        return {{parseEquation(job.get<std::string>("equation"), shapes)}};

    const MappedFile content(job.get<std::string>("file"));
    TreeFile file(content.text(), content.path(), shapes);
    const std::size_t position = file.position(job.get<std::int64_t>("index"));
    if (job.has("bitstring") && !file.circuit())
        badInput(
            "--bitstring belongs to a circuit in OpenQASM, which {} is not. A tree that was saved from a "
            "circuit keeps the bits that it was made with.",
            content.path().string());
    LoadedTree loaded = file.circuit() ? LoadedTree{openCircuit(job, *file.circuit())} : file.read(position);
    if (!shapes.empty() && !loaded.usesTypedSizes)
        badInput("--shapes belongs to --equation, or to a file without sizes. {} has its own.",
                 content.path().string());
    warnOfReading(job, loaded);
    if (file.isCompressed(position))
        job.warn("This tree is meant for compressed contraction. The costs shown are those of contracting it "
                 "exactly.");
    job.summary("tree_count", file.size());
    if (file.size() > 1)
        listTrees(job, file);
    return {std::move(loaded.tree), wantsArrays ? file.arrays() : std::vector<NumpyArray>()};
}

NumpyArray arrayOfInput(const Tree& tree, std::size_t input)
{
    const TensorValues& values = tree.values[input];
    NumpyArray array{
        .type = "<c16",
        .bytes = {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])}};
    for (const Label label : tree.network.inputs[input])
        array.shape.push_back(tree.network.sizes[label]);
    return array;
}

void save(const Job& job, const Tree& tree)
{
    if (const auto path = job.find<std::string>("save")) {
        writeFileAtomically(*path, treeToJson(tree));
        job.summary("output", *path);
    }
}

void report(const Job& job, const Study& study, const ElementType& type)
{
    const ListingOptions options{job.get<std::string>(job.has("file") ? "file" : "equation"),
                                 job.get<std::int64_t>("index"), job.get<std::size_t>("top"), type.bytes};
    job.print(listing(study.tree, study.analysis, options));
    reportCosts(job, study, type);
}

/// Gives each task of a contraction at least one slice.
Tree withSlicesForTasks(const Job& job, Tree tree, const Goal& goal)
{
    if (!job.has("tasks") || !wantsContraction(job))
        return tree;
    Tree sliced = slicedInto(tree, job.get<double>("tasks"), goal);
    if (sliced.slices.size() > tree.slices.size())
        job.log("The tree is sliced further, so that each task has a slice.");
    return sliced;
}

Study reportUnsearched(const Job& job, Tree tree, const Aim& aim)
{
    Study study(std::move(tree));
    save(job, study.tree);
    report(job, study, aim.type);
    reportPrediction(job, study.tree, aim);
    reportDetails(job, study, aim.type);
    const bool holdsTree = !job.get<bool>("text_only") || aim.goal.hasLimit() || job.has("tasks");
    if (holdsTree)
        reportNetwork(job, study.tree);
    if (holdsTree || !study.tree.slices.empty())
        reportOrder(job, study.tree, false);
    return study;
}

Study searchAndReport(const Job& job, const Study& given, Aim aim)
{
    if (given.analysis.slices > 1 && !aim.goal.hasLimit())
        job.warn(fmt::format("The search drops the tree's slices. Give --max-width {:g} to keep its width.",
                             std::ceil(logarithm(given.analysis.largestOutput, 2) * 100 - 1e-6) / 100));
    bool isKept = false;
    const auto keep = [&](const Tree& best) {
        reportOrder(job, best, isKept && aim.goal.hasLimit());
        if (!std::exchange(isKept, true))
            reportNetwork(job, best);
        save(job, best);
    };
    SearchMonitor monitor(job, aim.goal.objective, keep);
    Tree start = aim.goal.hasLimit() ? given.tree : withSlices(given.tree, {});
    const SearchOutcome outcome =
        job.has("tasks") ? searchInTasks(job, std::move(start), aim, monitor)
                         : searchHere(job, std::move(start), searchSettings(job, aim.goal), monitor);
    TradeOff tradeOff(job, outcome.tree, aim, outcome.isOptimal ? 0 : outcome.seconds);
    Study found(withSlicesForTasks(job, tradeOff.best(), aim.goal));
    keep(found.tree);
    report(job, found, aim.type);
    reportGain(job, outcome, given, found, aim, reportPrediction(job, found.tree, aim));
    tradeOff.report(found.tree);
    reportDetails(job, found, aim.type);
    job.throwIfStopped();
    return found;
}

} // namespace

ElementType elementTypeOf(const Job& job, bool isCircuit)
{
    // Where two types have the same size, the one that is usual in tensor networks comes first.
    const std::array<ElementType, 6> types{{{"bfloat16", 2},
                                            {"float16", 2},
                                            {"float32", 4},
                                            {"complex64", 8},
                                            {"float64", 8},
                                            {"complex128", 16}}};
    const auto bytes = job.get<std::int64_t>("dtype_bytes");
    const auto name = job.find<std::string>("dtype");
    if (isCircuit && !name && bytes == ElementType().bytes)
        return types.back();
    for (const ElementType& type : types) {
        if (name ? type.name != *name : type.bytes != bytes)
            continue;
        if (bytes != type.bytes && bytes != ElementType().bytes)
            badInput("--dtype {} has {} bytes, not the {} of --dtype-bytes. Give one of the two.", type.name,
                     type.bytes, bytes);
        return type;
    }
    return {"", bytes};
}

OpenedTree openTree(const Job& job, bool wantsArrays)
{
    OpenedTree opened = readTree(job, wantsArrays);
    // A circuit's greedy path can cost a thousand times more than one that takes a moment to find.
    const bool searches =
        lacksPath(opened.tree) && !opened.tree.values.empty() && wantsContraction(job) && !wantsSearch(job);
    job.summary("path_source", searches ? "search" : lacksPath(opened.tree) ? "greedy" : "file");
    if (lacksPath(opened.tree))
        job.log(searches ? "The circuit gets its path from a short search. --optimize searches for longer."
                         : "The network has no path, so it gets a greedy one.");
    if (lacksPath(opened.tree) && !searches && !wantsSearch(job) &&
        job.get<std::string>("minimize") == "time")
        job.warn("This is the time of a greedy path. To search for a faster one, give --optimize with some "
                 "seconds.");
    opened.tree = withPath(std::move(opened.tree));
    if (searches)
        opened.tree = brieflySearched(job, std::move(opened.tree));
    for (std::size_t input = 0; wantsArrays && input < opened.tree.values.size(); ++input)
        opened.arrays.push_back(arrayOfInput(opened.tree, input));
    return opened;
}

bool wantsContraction(const Job& job)
{
    return job.get<bool>("contract") || job.has("tensors") || job.has("save_result");
}

Study reportTree(const Job& job, Tree tree, const ElementType& type)
{
    return reportUnsearched(job, std::move(tree), {{}, type});
}

Study studyTree(const Job& job, Tree tree, const ElementType& type)
{
    const Aim aim = aimOf(job, type);
    if (aim.goal.hasLimit())
        tree = fittedTree(tree, aim);
    if (wantsSearch(job))
        return searchAndReport(job, Study(std::move(tree)), aim);
    TradeOff tradeOff(job, std::move(tree), aim, 0);
    Study study = reportUnsearched(job, withSlicesForTasks(job, tradeOff.best(), aim.goal), aim);
    tradeOff.report(study.tree);
    return study;
}

} // namespace tensorbench::contraction
