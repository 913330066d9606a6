// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/evaluation.h"

#include <ATen/ATen.h>

#include <malloc.h>

#include <algorithm>

namespace tensorbench {
namespace {

/// Large enough for efficient matrix products, and small enough that a block of logits stays in the cache.
constexpr std::int64_t tokensPerPiece = 1024;
constexpr std::int64_t logitsPerBlock = 1 << 21;
constexpr std::int64_t fewestColumns = 512;

std::int64_t columnsPerBlock(std::int64_t tokens)
{
    return std::max<std::int64_t>(1, logitsPerBlock / tokens / fewestColumns) * fewestColumns;
}

/// Cross-entropy that is gathered over blocks of the vocabulary.
class BlockedCrossEntropy {
public:
    explicit BlockedCrossEntropy(at::Tensor targets) : m_targets(std::move(targets)) {}

    /// Overwrites the block.
    void add(const at::Tensor& block, std::int64_t firstToken)
    {
        const at::Tensor column = m_targets.to(block.device()) - firstToken;
        const at::Tensor nearest = column.clamp(0, block.size(1) - 1);
        m_targetLogits.push_back(block.gather(1, nearest).masked_fill_(column != nearest, 0));
        // A script may mask a whole block with minus infinity.
        const at::Tensor largest = block.amax(1, true).clamp_min_(std::numeric_limits<float>::lowest());
        m_logSums.push_back(block.sub_(largest).exp_().sum(1, true).log_().add_(largest));
    }

    at::Tensor losses() const
    {
        return at::cat(m_logSums, 1).logsumexp(1) - at::cat(m_targetLogits, 1).sum(1);
    }

private:
    at::Tensor m_targets; ///< [tokens, 1]
    std::vector<at::Tensor> m_logSums, m_targetLogits;
};

/// Adds the sums of the rows' losses to `score`.
void scoreRows(std::span<models::Model* const> scored, const at::Tensor& rows, WindowScore& score,
               const std::function<void(std::int64_t)>& onTokens)
{
    const at::Tensor targets = rows.slice(1, 1).reshape({-1, 1});
    std::vector<models::LogitColumns> logits;
    for (models::Model* model : scored) {
        logits.push_back(model->logitColumns(rows.slice(1, 0, -1).contiguous(), {}));
        onTokens(0);
    }

    std::vector<BlockedCrossEntropy> entropies(scored.size(), BlockedCrossEntropy(targets));
    const std::int64_t vocabulary = scored.front()->traits().vocabulary;
    const std::int64_t columns = columnsPerBlock(targets.size(0));
    for (std::int64_t first = 0; first < vocabulary; first += columns) {
        const std::int64_t count = std::min(columns, vocabulary - first);
        const at::Tensor reference = logits.front()(first, count);
        for (std::size_t index = 1; index < scored.size(); ++index) {
            const at::Tensor block = logits[index](first, count);
            const auto error =
                (block - reference).abs_().masked_fill_(block == reference, 0).max().item<double>();
            score.maxLogitError = largerError(score.maxLogitError, error);
            entropies[index].add(block, first);
        }
        entropies.front().add(reference, first);
        onTokens(0);
    }
    for (std::size_t index = 0; index < scored.size(); ++index)
        score.losses[index] += entropies[index].losses().sum(at::kDouble).item<double>();
    onTokens(targets.size(0));
}

/// The losses of the scored tokens of all passages, in order. The first passage must be the longest.
at::Tensor scoreTogether(models::Model& model, const std::vector<const Passage*>& passages,
                         const std::function<void(std::int64_t)>& onTokens)
{
    const std::int64_t length = std::ssize(passages.front()->ids) - 1;
    const at::Tensor inputs = at::zeros({std::ssize(passages), length}, at::kLong);
    std::vector<std::int64_t> places, targets;
    for (std::int64_t row = 0; row < inputs.size(0); ++row) {
        const Passage& passage = *passages[row];
        std::copy(passage.ids.begin(), passage.ids.end() - 1,
                  inputs.data_ptr<std::int64_t>() + (row * length));
        for (std::int64_t token = 1; token < std::ssize(passage.ids); ++token) {
            if (passage.isScored[token]) {
                places.push_back((row * length) + token - 1);
                targets.push_back(passage.ids[token]);
            }
        }
    }
    const models::LogitColumns logits = model.logitColumns(inputs, at::tensor(places));
    BlockedCrossEntropy entropy(at::tensor(targets).unsqueeze(1));
    const std::int64_t vocabulary = model.traits().vocabulary;
    const std::int64_t columns = columnsPerBlock(std::ssize(targets));
    for (std::int64_t first = 0; first < vocabulary; first += columns) {
        onTokens(0);
        entropy.add(logits(first, std::min(columns, vocabulary - first)), first);
    }
    onTokens(std::ssize(targets));
    return entropy.losses().cpu().contiguous();
}

} // namespace

double largerError(double first, double second)
{
    return std::isnan(second) || second > first ? second : first;
}

WindowScore scoreWindow(std::span<models::Model* const> scored, const ValidationSet& set, std::size_t window,
                        const std::function<void(std::int64_t)>& onTokens)
{
    const Windows& windows = set.windows;
    const std::int64_t rowsPerPiece = std::max<std::int64_t>(1, tokensPerPiece / windows.length);
    WindowScore score{.losses = std::vector<double>(scored.size())};
    for (std::int64_t first = 0; first < windows.rows; first += rowsPerPiece) {
        std::vector<std::int64_t> starts;
        for (std::int64_t row = first; row < std::min(first + rowsPerPiece, windows.rows); ++row)
            starts.push_back(windows.starts.at(window) + (row * windows.length));
        scoreRows(scored, readRows(set.data, starts, windows.length), score, onTokens);
    }
    for (double& loss : score.losses)
        loss /= static_cast<double>(windows.rows * windows.length);
    return score;
}

std::vector<std::vector<float>> scorePassages(models::Model& model, std::span<const Passage> passages,
                                              bool mayPad, const std::function<void(std::int64_t)>& onTokens)
{
    std::vector<const Passage*> waiting;
    for (const Passage& passage : passages)
        waiting.push_back(&passage);
    const auto lengthOf = [](const Passage* passage) { return std::ssize(passage->ids) - 1; };
    std::ranges::stable_sort(waiting, std::greater(), lengthOf);

    std::vector<std::vector<float>> losses(passages.size());
    for (auto next = waiting.begin(); next != waiting.end();) {
        const std::int64_t longest = lengthOf(*next);
        const std::int64_t shortest = mayPad ? longest * 3 / 4 : longest;
        std::vector<const Passage*> group{*next++};
        while (next != waiting.end() && lengthOf(*next) >= shortest &&
               (std::ssize(group) + 1) * longest <= tokensPerPiece)
            group.push_back(*next++);
        const at::Tensor all = scoreTogether(model, group, onTokens);
        const float* loss = all.const_data_ptr<float>();
        for (const Passage* passage : group) {
            const auto count = std::count(passage->isScored.begin(), passage->isScored.end(), true);
            losses[passage - passages.data()].assign(loss, loss + count);
            loss += count;
        }
    }
    return losses;
}

bool allowsPadding(const models::Model& model, const ModelSource& source)
{
    if (model.traits().engine != models::Engine::Native)
        return false;
    const RopeConfig::Scaling scaling = source.config().rope.scaling;
    return scaling != RopeConfig::Scaling::Dynamic && scaling != RopeConfig::Scaling::LongRope;
}

void keepFreedMemory()
{
    constexpr int largestThreshold = 32 << 20;
    ::mallopt(M_MMAP_THRESHOLD, largestThreshold);
    ::mallopt(M_TRIM_THRESHOLD, 8 * largestThreshold);
}

at::Tensor readRows(const ModelData& data, const std::vector<std::int64_t>& starts, std::int64_t length)
{
    at::Tensor rows = at::empty({std::ssize(starts), length + 1}, at::kLong);
    auto* next = rows.data_ptr<std::int64_t>();
    for (const std::int64_t start : starts)
        next = std::ranges::copy(data.read(start, length + 1), next).out;
    return rows;
}

} // namespace tensorbench
