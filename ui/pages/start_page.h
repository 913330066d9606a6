// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/pages/page.h"
#include "ui/pages/services.h"
#include "ui/support/file_dialogs.h"

namespace tensorbench::ui {

/// The first tool's question, a drop zone, the recent files, and a card for each other tool.
class StartPage : public Page {
    Q_OBJECT

public:
    explicit StartPage(Services& services);

signals:
    void browseRequested(tensorbench::ui::PathQuestion::Kind kind);
    void fileChosen(const std::filesystem::path& path);
    /// Without an example, the tool is only to be shown.
    void toolChosen(const tensorbench::Manifest& tool, const tensorbench::Preset* example);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// Asks for the tool's first parameter, and runs it with that alone.
    QWidget* makeFirstAction(const Manifest& tool);
    void addExampleButton(const Manifest& tool, QBoxLayout& row);
    QWidget* makeDropZone();
    QWidget* makeRecentFiles();
    QWidget* makeCard(const Manifest& tool);

    Services& m_services;
    QVBoxLayout* m_recent;
};

} // namespace tensorbench::ui
