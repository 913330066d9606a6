// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <string_view>

// Tells recorded embedding requests from a model's weights. Both are torch or safetensors files. Only the
// start is read, so a match says where a file probably belongs, and its reader has the last word.
namespace tensorbench {

bool startsAsRequests(std::string_view start);
/// The file may be packed with gzip. False for one that cannot be read.
bool looksLikeRequests(const std::filesystem::path& path);

} // namespace tensorbench
