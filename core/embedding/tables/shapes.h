// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench::embedding {

struct Shape {
    std::int64_t rows = 0;
    int dim = 0;
    std::optional<double> bagSize{}; ///< With a fraction, it is the mean of bags that vary.
    std::string name{};

    bool operator==(const Shape&) const = default;
};

using Shapes = std::vector<Shape>;

// Within these limits, no sum of table sizes overflows 63 bits.
inline constexpr std::int64_t mostRows = 2'147'483'647; ///< Indices are int32, as in FBGEMM's benchmark.
inline constexpr int widestRow = 32'768;
inline constexpr int largestBag = 1'000'000;
inline constexpr std::size_t mostTables = 20'000;

/// Reads JSON, YAML or rows of cells (CSV, TSV, a paste from a spreadsheet). `origin` names the text in
/// messages.
Shapes parseShapes(std::string_view text, const std::string& origin);
Shapes readShapesFile(const std::filesystem::path& path);

} // namespace tensorbench::embedding
