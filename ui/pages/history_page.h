// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/pages/history_list.h"
#include "ui/pages/page.h"
#include "ui/pages/services.h"

class QStackedWidget;

namespace tensorbench::ui {

/// Every run so far. One that is selected is shown; several are compared.
class HistoryPage : public Page {
    Q_OBJECT

public:
    explicit HistoryPage(Services& services);

    ResultView* shownResult() const override;
    /// Shows a run, or a comparison, that is not in the list.
    void showUnlisted(const RunPointer& run);

signals:
    /// The run is to be opened in its tool's panel, and perhaps run again.
    void reopenRequested(const tensorbench::ui::RunPointer& run, bool runAgain);
    void offerChosen(const tensorbench::ui::RunPointer& run, const tensorbench::Offer& offer);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeListColumn();
    void reload();
    void loadSelection();
    void display(const RunPointer& run);
    void rename(const std::filesystem::path& file, const QString& name);
    void askToDelete();
    void refreshButtons();

    Services& m_services;
    HistoryList* m_list;
    QStackedWidget* m_stack;
    ResultView* m_result;
    QPushButton* m_open = nullptr;
    QPushButton* m_runAgain = nullptr;
    QPushButton* m_rename = nullptr;
    QPushButton* m_delete = nullptr;
    std::shared_ptr<const std::vector<HistoryEntry>> m_entries;
    int m_listing = 0;
    int m_loading = 0;
    bool m_isLoading = false;
};

} // namespace tensorbench::ui
