// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench::ui {

class Workspace;

/// Recognises files on another thread, and then opens them where they belong. `field` is the
/// parameter that they were dropped on, if any.
void openFiles(Workspace& workspace, const std::vector<std::filesystem::path>& paths,
               const Parameter* field = nullptr);

} // namespace tensorbench::ui
