// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/adapter.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/formats/format_limits.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <regex>
#include <unordered_map>

namespace tensorbench::inspection {

namespace {

std::optional<double> numberIn(const Json& value)
{
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string textIn(const Json& value)
{
    return value.is_string() ? value.get<std::string>() : "";
}

/// The rank or alpha of each module. PEFT takes the first pattern that matches the end of the module's name.
class ModuleSetting {
public:
    ModuleSetting(std::optional<double> usual, const Json& patterns) : m_usual(usual)
    {
        // Without this libstdc++ flag, a pattern such as "(a*)*b" takes exponential time.
        constexpr auto syntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
        for (const auto& [pattern, value] : patterns.items()) {
            try {
                if (pattern.size() <= limits::adapterPattern && m_patterns.size() < limits::adapterPatterns &&
                    pattern.find('{') == std::string::npos) {
                    m_patterns.emplace_back(std::regex("(?:.*\\.)?(?:" + pattern + ")", syntax),
                                            numberIn(value));
                    continue;
                }
            } catch (const std::regex_error&) { // NOLINT(bugprone-empty-catch): handled below
            }
            // Any module that no earlier pattern matches might match this one.
            m_usual.reset();
            return;
        }
    }

    std::optional<double> of(const std::string& module) const
    {
        if (module.size() > limits::adapterPattern)
            return std::nullopt;
        const auto found = std::ranges::find_if(
            m_patterns, [&](const auto& pattern) { return std::regex_match(module, pattern.first); });
        return found == m_patterns.end() ? m_usual : found->second;
    }

private:
    std::optional<double> m_usual;
    std::vector<std::pair<std::regex, std::optional<double>>> m_patterns;
};

std::vector<LoraUpdate> pairFactors(const Checkpoint& checkpoint)
{
    constexpr std::array<std::array<std::string_view, 2>, 2> suffixes{
        {{".lora_A.weight", ".lora_B.weight"}, {".lora_embedding_A", ".lora_embedding_B"}}};
    constexpr std::string_view wrapper = "base_model.model.";
    std::unordered_map<std::string_view, const TensorView*> byPath;
    for (const TensorView& tensor : checkpoint.tensors)
        byPath.emplace(tensor.path, &tensor);
    std::vector<LoraUpdate> updates;
    for (const TensorView& down : checkpoint.tensors) {
        for (const auto& [downSuffix, upSuffix] : suffixes) {
            if (!down.path.ends_with(downSuffix) || down.shape.size() < 2)
                continue;
            const std::string module = down.path.substr(0, down.path.size() - downSuffix.size());
            const auto up = byPath.find(module + std::string(upSuffix));
            if (up != byPath.end() && up->second->shape.size() >= 2 && down.shape[0] > 0)
                updates.push_back({module.substr(module.starts_with(wrapper) ? wrapper.size() : 0), down,
                                   *up->second, down.shape[0]});
        }
    }
    std::ranges::sort(updates, [](const LoraUpdate& left, const LoraUpdate& right) {
        return strverscmp(left.module.c_str(), right.module.c_str()) < 0;
    });
    return updates;
}

void setScales(Adapter& adapter)
{
    const ModuleSetting ranks(adapter.rank, memberOf(adapter.config, "rank_pattern"));
    const ModuleSetting alphas(adapter.alpha, memberOf(adapter.config, "alpha_pattern"));
    const bool isRankStabilised = memberOf(adapter.config, "use_rslora") == true;
    for (LoraUpdate& update : adapter.updates) {
        const auto rank = static_cast<double>(update.rank);
        const bool factorsFit =
            update.up.shape[1] == update.rank && update.up.elementCount() == update.up.shape[0] * update.rank;
        if (const auto alpha = alphas.of(update.module);
            alpha && factorsFit && ranks.of(update.module) == rank)
            update.scale = *alpha / (isRankStabilised ? std::sqrt(rank) : rank);
    }
}

/// The product of two rows of a matrix that has `length` columns.
double rowProduct(const std::vector<double>& matrix, std::int64_t length, std::int64_t first,
                  std::int64_t second)
{
    const double* const row = matrix.data() + first * length;
    return std::transform_reduce(row, row + length, matrix.data() + second * length, 0.0);
}

} // namespace

double LoraUpdate::weightElements() const
{
    return static_cast<double>(up.shape[0]) * static_cast<double>(down.elementCount()) /
           static_cast<double>(rank);
}

std::optional<Adapter> findAdapter(const Checkpoint& checkpoint)
{
    const auto file = findFileIn(checkpoint.path.parent_path(), "adapter_config.json");
    if (!file || !lowerCase(checkpoint.path.filename().string()).starts_with("adapter_model"))
        return std::nullopt;
    Json config = readDocument(*file);
    if (!memberOf(config, "peft_type").is_string())
        badInput("{} is not the config of a PEFT adapter: it has no peft_type.", file->string());
    return describeAdapter(checkpoint, std::move(config));
}

Adapter describeAdapter(const Checkpoint& checkpoint, Json config)
{
    Adapter adapter{.config = {},
                    .method = textIn(memberOf(config, "peft_type")),
                    .base = textIn(memberOf(config, "base_model_name_or_path")),
                    .rank = numberIn(memberOf(config, "r")),
                    .alpha =
                        numberIn(memberOf(config, config.contains("lora_alpha") ? "lora_alpha" : "alpha"))};
    // Each is a list of names, or one pattern.
    for (const char* key : {"target_modules", "target_parameters"}) {
        for (const Json& target : memberOf(config, key))
            adapter.targets.push_back(textIn(target));
    }
    std::ranges::sort(adapter.targets);
    adapter.config = std::move(config);
    if (lowerCase(trimmed(adapter.method)) == "lora") {
        adapter.method = "LORA";
        adapter.updates = pairFactors(checkpoint);
        setScales(adapter);
    }
    return adapter;
}

std::optional<double> updateNorm(const LoraUpdate& update, const ScanProgress& progress)
{
    if (!update.scale || !update.down.isReadable() || !update.up.isReadable() ||
        update.down.elementCount() + update.up.elementCount() > limits::adapterFactorElements)
        return std::nullopt;
    const std::int64_t rank = update.rank;
    const std::int64_t inputs = update.down.elementCount() / rank;
    const std::int64_t outputs = update.up.shape[0];
    if (inputs == 0 || outputs == 0)
        return 0;
    std::vector<double> down(rank * inputs);
    update.down.readDoubles(0, down);
    std::vector<double> upTransposed(rank * outputs);
    std::vector<double> row(rank);
    for (std::int64_t output = 0; output < outputs; ++output) {
        update.up.readDoubles(output * rank, row);
        for (std::int64_t i = 0; i < rank; ++i)
            upTransposed[i * outputs + output] = row[i];
    }

    // ‖BA‖² is the sum of the elements of (BᵀB) ∘ (AAᵀ), so the full-size product is never formed.
    double squared = 0;
    for (std::int64_t i = 0; i < rank; ++i) {
        progress(0);
        for (std::int64_t j = 0; j <= i; ++j)
            squared +=
                (i == j ? 1 : 2) * rowProduct(down, inputs, i, j) * rowProduct(upTransposed, outputs, i, j);
    }
    return std::abs(*update.scale) * std::sqrt(std::max(squared, 0.0));
}

} // namespace tensorbench::inspection
