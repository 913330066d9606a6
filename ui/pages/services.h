// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/job_queue.h"
#include "ui/runs/previewer.h"
#include "ui/support/settings.h"

namespace tensorbench::ui {

/// What the pages share. It outlives them.
struct Services {
    Catalog catalog = Catalog::discover();
    Settings settings;
    Previewer previewer;
    JobQueue queue{catalog, previewer};
};

} // namespace tensorbench::ui
