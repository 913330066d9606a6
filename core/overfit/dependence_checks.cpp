// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/checks.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <set>

namespace tensorbench::overfit {
namespace {

using models::Mode;

const char* during(Mode mode)
{
    return mode == Mode::Training ? "in training mode" : "in evaluation mode";
}

/// Outputs that do not depend on an edit usually repeat bit for bit, but routing in a mixture of experts
/// changes the order of sums. So a difference counts once it is beyond the model's rounding.
double roundingLimit(const Subject& subject, const at::Tensor& outputs)
{
    double epsilon =
        outputs.scalar_type() == at::kBFloat16 || outputs.scalar_type() == at::kHalf ? 0x1p-7 : 0;
    for (const models::Parameter& parameter : subject.parameters())
        epsilon = std::max(epsilon, parameter.epsilon);
    return std::max(1e-5, 2 * epsilon) * outputs.nan_to_num(0, 0, 0).abs().max().item<double>();
}

/// The largest change in each slice along the first dimension. Logits that are masked in both do not count.
at::Tensor largestChanges(const at::Tensor& before, const at::Tensor& after)
{
    return (after.to(at::kFloat) - before.to(at::kFloat))
        .abs_()
        .nan_to_num_(0)
        .reshape({before.size(0), -1})
        .amax(1);
}

/// Every position of a short text. Of a long one the first 64, the edges of blocks, and the last.
std::set<std::int64_t> editPositions(std::int64_t positions)
{
    std::set<std::int64_t> chosen{positions - 1};
    for (std::int64_t position = 1; position < std::min<std::int64_t>(positions, 64); ++position)
        chosen.insert(position);
    for (std::int64_t edge = 64; edge + 1 < positions; edge *= 2)
        chosen.insert({edge, edge + 1});
    return chosen;
}

/// Gives the outputs of a batch with one row replaced, or with none.
using RowOutputs = std::function<at::Tensor(std::optional<std::int64_t> alteredRow)>;

constexpr std::int64_t comparedRows = 3;

RowOutputs languageRows(const Subject& subject, Mode mode)
{
    at::Tensor ids = subject.unseenBatch(comparedRows).tokens.slice(1, 0, -1).contiguous();
    ids[0] = subject.inputs()[0];
    return [&subject, mode, ids](std::optional<std::int64_t> row) {
        at::Tensor altered = ids.clone();
        if (row)
            altered[*row] = subject.edited(ids[*row]);
        return subject.model().logits(altered, mode);
    };
}

/// Empty unless the output has a row for each sample and nothing else that grows with the batch, as a
/// matrix of similarities between samples would.
RowOutputs ownRows(const Subject& subject, Mode mode)
{
    const at::Tensor few = subject.model().outputs({.rows = comparedRows}, mode);
    const at::Tensor more = subject.model().outputs({.rows = comparedRows + 2}, mode);
    if (!few.defined() || !more.defined() || few.numel() == 0 ||
        few.sizes().slice(1) != more.sizes().slice(1))
        return {};
    return [&subject, mode](std::optional<std::int64_t> row) {
        return subject.model().outputs({.rows = comparedRows, .alteredRow = row}, mode);
    };
}

} // namespace

Finding checkCausality(const Subject& subject, Mode mode)
{
    const at::Tensor ids = subject.inputs();
    const std::int64_t positions = ids.size(1);
    if (positions < 2)
        return {Result::Skipped, "The text has only one position"};
    const at::Tensor before = subject.model().logits(ids, mode)[0];
    if (before.isnan().any().item<bool>())
        return {Result::Skipped, "The logits hold NaN"};

    const double limit = roundingLimit(subject, before);
    const at::Tensor other = subject.edited(ids);
    const auto changesBefore = [&](std::int64_t edit) {
        const at::Tensor altered = at::cat({ids.slice(1, 0, edit), other.slice(1, edit)}, 1);
        return largestChanges(before.slice(0, 0, edit),
                              subject.model().logits(altered, mode)[0].slice(0, 0, edit));
    };
    const std::set<std::int64_t> edits = editPositions(positions);
    double largest = 0;
    for (const std::int64_t edit : edits) {
        const at::Tensor changes = changesBefore(edit);
        largest = std::max(largest, changes.max().item<double>());
        if (largest <= limit)
            continue;
        const auto reach = changesBefore(positions - 1).gt(limit).sum().item<std::int64_t>();
        return {
            Result::Fail,
            fmt::format("Position {} sees later tokens {}; its logits move by {:.2g}, and the last token "
                        "reaches {} of the {} positions before it",
                        changes.argmax().item<std::int64_t>(), during(mode), largest, reach, positions - 1),
            reach > 0 && reach < positions / 2
                ? "The leak is short: look for a mask whose diagonal is off by one, or a convolution that is "
                  "padded on both sides."
                : ""};
    }
    return {Result::Pass,
            fmt::format("Editing the text at {} places changes earlier logits by at most {:.2g}",
                        edits.size(), largest)};
}

Finding checkBatchIndependence(const Subject& subject, Mode mode)
{
    if (const std::string& layer = subject.traits().batchStatisticsLayer; !layer.empty())
        return {Result::Skipped,
                fmt::format("{} keeps no running statistics, so it pools the rows by design", layer)};
    const RowOutputs outputs =
        subject.isLanguageModel() ? languageRows(subject, mode) : ownRows(subject, mode);
    if (!outputs)
        return {Result::Skipped, "No output of the model has one row for each sample"};
    const at::Tensor before = outputs(std::nullopt);
    if (before.isnan().any().item<bool>())
        return {Result::Skipped, "The outputs hold NaN"};

    const double limit = roundingLimit(subject, before);
    if (largestChanges(before, outputs(std::nullopt)).max().item<double>() > limit)
        return {Result::Skipped, "The same batch gives different outputs each time, even with the same seed"};
    double largest = 0;
    bool anyEffect = false;
    for (std::int64_t row = 0; row < comparedRows; ++row) {
        at::Tensor changes = largestChanges(before, outputs(row));
        anyEffect = anyEffect || changes[row].item<double>() > 0;
        changes[row] = 0;
        largest = std::max(largest, changes.max().item<double>());
        if (largest > limit) {
            return {Result::Fail,
                    fmt::format("Editing row {} of a batch moves the outputs of row {} by {:.2g} {}", row,
                                changes.argmax().item<std::int64_t>(), largest, during(mode))};
        }
    }
    if (!anyEffect)
        return {Result::Skipped, "Editing a row does not change even its own outputs"};
    return {Result::Pass, fmt::format("Editing each of {} rows changes the other rows by at most {:.2g}",
                                      comparedRows, largest)};
}

} // namespace tensorbench::overfit
