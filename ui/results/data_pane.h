// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "ui/runs/run.h"

#include <QFrame>

class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QStackedWidget;

namespace tensorbench::ui {

class Notice;
class TableView;
class WrapLayout;

/// A run's tables, printed output, details and log, one at a time.
class DataPane : public QFrame {
    Q_OBJECT

public:
    DataPane(const Catalog& catalog, Notice& outcome);

    void display(const RunPointer& run);
    /// Turns to the table, and selects the row.
    void markRow(const std::string& table, int row);

signals:
    void rowPicked(const std::string& table, int row);

private:
    struct Tab {
        enum class Kind { Table, Output, Details, Log };

        Kind kind = Kind::Table;
        std::string table{};
        QString title{};

        bool operator==(const Tab&) const = default;
    };

    std::vector<Tab> tabsOfRun() const;
    void choose(const Tab& tab);
    void showCurrent();
    void countRows();
    void showText();
    TableRef details();

    const Catalog& m_catalog;
    RunPointer m_run;
    std::vector<Tab> m_tabs;
    Tab m_current;
    std::optional<Tab> m_chosen; ///< The user's choice, which outlasts a run.
    TableRef m_details;
    std::size_t m_textShown = 0; ///< Bytes of the output, or lines of the log.
    WrapLayout* m_tabBar;
    QLineEdit* m_filter;
    QLabel* m_count;
    QStackedWidget* m_pages;
    TableView* m_table;
    QPlainTextEdit* m_text;
};

} // namespace tensorbench::ui
