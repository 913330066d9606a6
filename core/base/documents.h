// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <filesystem>
#include <string_view>

// Files that people type or save. Every fault is a BadInput that names the file.
namespace tensorbench {

/// UTF-8 without a BOM and with "\n" line ends, from UTF-8 or UTF-16 with any line ends.
std::string decodeText(std::string_view bytes);
std::string readTextFile(const std::filesystem::path& path);

/// JSON (comments and trailing commas allowed) or YAML. `origin` names the text in messages.
Json parseDocument(std::string_view text, const std::string& origin);
Json readDocument(const std::filesystem::path& path);

/// Applies "dotted.key=value" settings. A value is read as YAML: `3`, `true`, `[1, 2]`, or else text.
void applyOverrides(Json& document, const std::vector<std::string>& settings);

} // namespace tensorbench
