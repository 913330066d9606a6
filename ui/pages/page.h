// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/results/result_view.h"
#include "ui/support/notice.h"

class QSplitter;

namespace tensorbench::ui {

/// What the window shows beside its sidebar.
class Page : public QWidget {
public:
    /// For messages and questions, at the top of the page.
    Notice& notice() const { return *m_notice; }
    /// Null while the page shows no run.
    virtual ResultView* shownResult() const { return nullptr; }
    /// Null for a page of one piece.
    QSplitter* splitter() const { return m_splitter; }
    void restoreSplit();

protected:
    Page();

    /// Lays the page out as a column at the side, and the notice over the main part.
    void split(QWidget* side, QWidget* main);
    /// The notice over the content, with margins that vanish with it.
    QWidget* underNotice(QWidget* content);

private:
    Notice* m_notice;
    QSplitter* m_splitter = nullptr;
};

/// Says in the middle of an empty area what belongs there. Buttons may be added to the layout.
QWidget* makeEmptyState(std::string_view icon, const QString& title, const QString& text,
                        QLayout* buttons = nullptr);

} // namespace tensorbench::ui
