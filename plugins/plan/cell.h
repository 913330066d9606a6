// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"
#include "core/memory/search/search.h"
#include "core/model/sizer.h"
#include "plugins/plan/cards.h"

namespace tensorbench::plan {

/// One way to train in a cell, as `batch` would be asked about it.
struct Recipe {
    /// The parameters of `batch` that differ between cells.
    Json own = Json::object();
    memory::Settings settings{};
    memory::Target target{};
    bool needsPython = false;
};

struct Cell {
    const Card* card = nullptr;
    std::string method{};
    std::int64_t gpus = 1;
    std::optional<std::int64_t> seq{}; ///< A model of images has none.

    Recipe recipe{};
    /// Other ways to shard, which are tried too.
    std::vector<Recipe> alternatives{};

    bool isDone = false;
    std::string fault{};    ///< Why this cannot work, or could not be predicted.
    std::string caution{};  ///< For a warning.
    bool isUnknown = false; ///< It could not be predicted.
    memory::SearchResult result{};
    /// With the context. At the largest batch or, where nothing fits, at batch 1.
    std::int64_t neededBytes = 0;
    bool recomputes = false;   ///< Some models have no checkpointing, even where it is asked for.
    bool isLowerBound = false; ///< Those bytes are of weights and their state alone, and nothing was traced.
    std::optional<double> speed{}; ///< Tokens or samples a second, on each GPU.
    std::optional<std::int64_t> longestSequence{};

    bool fits() const { return result.maxBatch > 0; }
    /// Whether even the batch to train with is within 5% of the limit.
    bool isTight() const;
    /// For a million tokens or samples.
    std::optional<double> cost() const;
};

/// "LoRA" for "lora".
std::string methodTitle(const std::string& method);

/// Turns this tool's parameters into those of `batch`, and reads them with that tool's own code.
class BatchQuestions {
public:
    /// Finds the model. Throws BadInput.
    explicit BatchQuestions(const Job& job);

    /// Without the quantisation that its config may name, as an engine takes it.
    const ModelSource& source() const { return m_plainSource; }
    const ModelSource& givenSource() const { return m_source; }
    /// For opening the model. They ask for Python only where every recipe needs it.
    const models::ModelOptions& options() const { return m_options; }
    /// The parameters that all cells share, where they are not `batch`'s defaults. The model comes first.
    const Json& shared() const { return m_shared; }
    std::int64_t largestBatch() const;

    /// Gives the cell its recipes, or else its fault.
    void prepare(Cell& cell) const;
    /// The words after `tensorbench batch MODEL`.
    std::string flagsOf(const Recipe& recipe) const;

private:
    Job jobFor(const Json& own) const;
    /// Throws BadInput, and leaves in `recipe` what it had by then.
    void complete(Recipe& recipe, const Cell& cell) const;

    const Job& m_job;
    Manifest m_batch;
    Json m_shared = Json::object();
    ModelSource m_source, m_plainSource;
    models::ModelOptions m_options;
    bool m_isQuantised = false;
};

} // namespace tensorbench::plan
