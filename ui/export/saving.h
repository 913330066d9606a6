// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/request.h"
#include "ui/support/file_dialogs.h"
#include "ui/support/notice.h"

namespace tensorbench::ui {

using Writer = std::function<void(const std::filesystem::path&)>;

/// Asks for a path, calls `write` on another thread, and posts how that went on the notice. It asks before it
/// replaces a file that is no earlier output of this `kind` (see isEarlierOutput), and never replaces an
/// input of `job` or of a run that is on screen.
void askAndSave(Notice& outcome, const PathQuestion& question, const Writer& write,
                const std::string& kind = "nothing", const JobRequest& job = {});
/// The files that these jobs read.
std::vector<std::filesystem::path> filesReadBy(const std::vector<JobRequest>& jobs);
/// "batch-size-gpt2.pdf" for "Batch size · gpt2".
QString fileNameFor(const QString& title, const QString& suffix);

} // namespace tensorbench::ui
