// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// Recognises what people have in hand in place of the file they meant: nothing, a Git LFS pointer, an
/// error page, an archive, another model format. The answer follows the file's name and gives the remedy:
/// "is a Git LFS pointer, not the file itself. Run ...". It is in the `pickle` library.
std::optional<std::string> describeWrongFile(std::string_view content);

} // namespace tensorbench
