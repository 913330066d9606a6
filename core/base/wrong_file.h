// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// This much of a file's start is enough for describeWrongFile().
inline constexpr std::size_t wrongFileSampleBytes = 2048;

/// Recognises what people have in hand in place of the file they meant: nothing, a Git LFS pointer, an
/// error page, an archive, another model format. The answer follows the file's name and gives the remedy:
/// "is a Git LFS pointer, not the file itself. Run ...".
std::optional<std::string> describeWrongFile(std::string_view content);

/// By its extension. A .bin file may hold tokens just as well.
bool isNamedAsWeights(const std::filesystem::path& path);
bool isShardIndexName(const std::filesystem::path& path);

} // namespace tensorbench
