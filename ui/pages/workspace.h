// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/pages/services.h"
#include "ui/support/file_dialogs.h"

#include <QWidget>

class QListWidget;
class QStackedWidget;

namespace tensorbench::ui {

class HistoryPage;
class Page;
class ToolPanel;

/// The sidebar and the pages: Start, a panel for each tool, and History. A page is built when it is
/// first shown, which keeps start-up short.
class Workspace : public QWidget {
    Q_OBJECT

public:
    explicit Workspace(Services& services);

    Services& services() const { return m_services; }
    QStringList pageTitles() const;
    void showPage(int index);
    ToolPanel& showTool(const Manifest& tool);
    HistoryPage& showHistory();
    Page& currentPage() const;
    /// Null while another kind of page is in view.
    ToolPanel* currentPanel() const;

    /// Asks for a file or a folder, and opens it.
    void browse(PathQuestion::Kind kind);
    void saveLayout();
    void resetLayout();

signals:
    void pageChanged();

private:
    QString pageName(int index) const;
    Page* makePage(int index);
    /// Opens the tool that the offer names, on the machine where the report's files are.
    void followOffer(const Offer& offer, const Report& origin);
    Page* makeStartPage();
    Page* makeToolPanel(const Manifest& tool);
    Page* makeHistoryPage();

    Services& m_services;
    QListWidget* m_sidebar;
    QStackedWidget* m_stack;
    std::vector<Page*> m_pages;
};

} // namespace tensorbench::ui
