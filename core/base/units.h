// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers as people read and type them. Nothing here depends on the locale.
namespace tensorbench {

std::string formatBytes(double bytes);     ///< "23.1 GiB"
std::string formatCount(double count);     ///< "1.2 G"
std::string formatSeconds(double seconds); ///< "41.3 µs", "2 min 5 s"
/// A number in a report's unit (see Column::unit), scaled to be readable.
std::string formatQuantity(double value, std::string_view unit);

std::optional<double> parseNumber(std::string_view text);
/// Also reads "1e6", "1000000.0", "1_000_000" and "300M" (k, M, B or G, T).
std::optional<std::int64_t> parseInteger(std::string_view text);
/// "24GB" is decimal; "24 GiB" and "24g" are binary; a bare number is bytes.
std::optional<std::int64_t> parseBytes(std::string_view text);

} // namespace tensorbench
