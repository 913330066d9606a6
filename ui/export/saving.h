// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/file_dialogs.h"
#include "ui/support/notice.h"

namespace tensorbench::ui {

/// Asks for a path, calls `write` on another thread, and posts how that went on the notice.
void askAndSave(Notice& outcome, const PathQuestion& question,
                const std::function<void(const std::filesystem::path&)>& write);
/// "batch-size-gpt2.pdf" for "Batch size · gpt2".
QString fileNameFor(const QString& title, const QString& suffix);

} // namespace tensorbench::ui
