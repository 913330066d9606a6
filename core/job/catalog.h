// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

#include <array>

namespace tensorbench {

/// The commands that are not tools.
inline constexpr std::array programCommands{"run", "report", "doctor", "setup", "worker", "complete", "help"};

/// The built-in tools and those on TENSORBENCH_PLUGIN_PATH. No module is loaded to list them.
struct Catalog {
    std::vector<Manifest> tools;       ///< In their manifests' order.
    std::vector<std::string> problems; ///< One for each plugin that was skipped.

    static Catalog discover();
    const Manifest* find(std::string_view name) const;
    /// Throws BadInput, which suggests the nearest name.
    const Manifest& require(std::string_view name) const;
};

/// One tool, without reading the other manifests where that can be avoided. Throws BadInput.
Manifest requireTool(const std::string& name);

} // namespace tensorbench
