// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/pages/services.h"

#include <QMainWindow>

class QFrame;

namespace tensorbench::ui {

class JobBar;
class Workspace;

/// The menus and the job bar around the pages. It takes what is dropped anywhere on it.
class MainWindow : public QMainWindow {
public:
    /// The services must outlive the window.
    explicit MainWindow(Services& services);

    Workspace& workspace() const { return *m_workspace; }

protected:
    bool event(QEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragMoveEvent(QDragMoveEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void addFileMenu();
    void addRunMenu();
    void addViewMenu();
    void addHelpMenu();
    /// Greys the action out in its menu while it does not apply. Its shortcut then does nothing.
    void addCommand(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                    const std::function<bool()>& applies, const std::function<void()>& perform);

    Services& m_services;
    Workspace* m_workspace;
    JobBar* m_jobBar;
    QFrame* m_dropVeil;
};

} // namespace tensorbench::ui
