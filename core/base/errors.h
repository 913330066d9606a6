// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <fmt/format.h>

namespace tensorbench {

/// Throws BadInput. The message names the file, the cause and the remedy.
template <typename... Args>
[[noreturn]] void badInput(fmt::format_string<Args...> format, Args&&... args)
{
    throw BadInput(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws for a failure that is not the input's fault.
template <typename... Args>
[[noreturn]] void runFailed(fmt::format_string<Args...> format, Args&&... args)
{
    throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace tensorbench
