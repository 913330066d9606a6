// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QWidget>

#include <filesystem>
#include <functional>

namespace tensorbench::ui {

struct PathQuestion {
    enum class Kind { OpenFile, SaveFile, Folder };

    Kind kind = Kind::OpenFile;
    QString title;
    /// Where to start. For a file to be saved, its suffix is also the default one.
    QString suggestion{};
};

/// Returns at once, so that jobs go on being drawn behind the dialog.
void askForPath(QWidget* parent, const PathQuestion& question,
                const std::function<void(const std::filesystem::path&)>& onChosen);

} // namespace tensorbench::ui
