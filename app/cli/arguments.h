// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench::cli {

/// The flags that every tool has.
struct CommonOptions {
    std::string json;
    std::string csv;
    std::string pdf;
    std::string target;
    std::string saveJob;
    bool fullTables = false;
    bool force = false;
    bool quiet = false;
    bool help = false;
    bool isPiped = false; ///< See acceptPipedCall().

    bool printsReport() const { return isPiped || json == "-"; }
};

struct Arguments {
    Json given = Json::object(); ///< The tool's own parameters, as they were typed.
    CommonOptions options;
};

/// Throws BadInput, which for an unknown flag suggests the nearest.
Arguments parseArguments(const Manifest& tool, std::vector<std::string> words);

/// The tool's flags and the common ones.
std::vector<std::string> flagsOf(const Manifest& tool);

} // namespace tensorbench::cli
