// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/data_pane.h"

#include "core/report/cells.h"
#include "ui/results/table_view.h"
#include "ui/runs/comparison.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"
#include "ui/support/wrap_layout.h"

#include <QPlainTextEdit>
#include <QStackedWidget>

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostOutputBytes = 100'000;
constexpr std::size_t mostLogLines = 2000;

} // namespace

DataPane::DataPane(const Catalog& catalog, Notice& outcome)
    : m_catalog(catalog),
      m_tabBar(new WrapLayout(2)),
      m_filter(makeSearchBox("Filter rows")),
      m_count(makeLabel({}, "small")),
      m_pages(new QStackedWidget),
      m_table(new TableView(outcome)),
      m_text(new QPlainTextEdit)
{
    setRole(this, "card");
    setRole(m_text, "plain");
    m_text->setReadOnly(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    m_text->setAcceptDrops(false);
    m_text->viewport()->setAcceptDrops(false);
    m_text->setUndoRedoEnabled(false);
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_text->setFont(codeFont(12));
    m_pages->addWidget(m_table);
    m_pages->addWidget(m_text);
    m_pages->setMinimumHeight(290);
    m_filter->setFixedWidth(150);

    auto* tabs = new QWidget;
    tabs->setLayout(m_tabBar);
    QHBoxLayout* header = makeRow(nullptr, 0, 8);
    header->addWidget(tabs, 1);
    header->addWidget(m_filter, 0, Qt::AlignTop);
    QVBoxLayout* column = makeColumn(this, 10, 6);
    column->addLayout(header);
    column->addWidget(m_pages, 1);
    column->addWidget(m_count);

    connect(m_filter, &QLineEdit::textChanged, m_table, &TableView::setFilter);
    connect(m_table, &TableView::rowPicked, this, [this](int row) { emit rowPicked(m_current.table, row); });
    connect(m_table->model(), &QAbstractItemModel::modelReset, this, &DataPane::countRows);
    connect(m_table->model(), &QAbstractItemModel::rowsInserted, this, &DataPane::countRows);
}

std::vector<DataPane::Tab> DataPane::tabsOfRun() const
{
    const Report& report = m_run->report();
    std::vector<Tab> tabs;
    for (const Table& table : partsShown(report.tables)) {
        if (!isChartData(table) && (!table.rows.empty() || !m_run->isDone()))
            tabs.push_back({Tab::Kind::Table, table.name,
                            toQt(columnTitle({.name = table.name, .title = table.title}))});
    }
    if (!report.text.empty())
        tabs.push_back({.kind = Tab::Kind::Output, .title = "Output"});
    if (!report.parameters.empty() || !report.environment.empty() || !report.summary.empty())
        tabs.push_back({.kind = Tab::Kind::Details, .title = "Details"});
    if (!report.log.empty())
        tabs.push_back({.kind = Tab::Kind::Log, .title = "Log"});
    return tabs;
}

void DataPane::display(const RunPointer& run)
{
    if (std::exchange(m_run, run) != run)
        m_textShown = 0;
    if (std::exchange(m_tabs, tabsOfRun()) != m_tabs) {
        clearLayout(m_tabBar);
        for (const Tab& tab : m_tabs) {
            QPushButton* button = makeButton(tab.title, "tab", [this, tab] { choose(tab); });
            button->setCheckable(true);
            m_tabBar->addWidget(button);
        }
    }
    showCurrent();
}

void DataPane::choose(const Tab& tab)
{
    m_chosen = tab;
    showCurrent();
}

void DataPane::markRow(const std::string& table, int row)
{
    const auto tab = std::ranges::find(m_tabs, table, &Tab::table);
    if (tab == m_tabs.end())
        return;
    choose(*tab);
    m_table->markRow(row);
}

void DataPane::showCurrent()
{
    if (m_tabs.empty())
        return;
    const Tab tab = m_chosen && std::ranges::count(m_tabs, *m_chosen) > 0 ? *m_chosen : m_tabs.front();
    if (std::exchange(m_current, tab) != tab) {
        m_textShown = 0;
        m_filter->clear();
    }
    for (int index = 0; index < m_tabBar->count(); ++index)
        static_cast<QPushButton*>(m_tabBar->itemAt(index)->widget())->setChecked(m_tabs[index] == tab);

    const bool isText = tab.kind == Tab::Kind::Output || tab.kind == Tab::Kind::Log;
    m_filter->setEnabled(!isText);
    m_pages->setCurrentIndex(isText ? 1 : 0);
    if (isText)
        return showText();
    m_table->showTable(tab.kind == Tab::Kind::Details ? details() : m_run->table(tab.table),
                       m_catalog.find(m_run->report().tool));
    countRows();
}

void DataPane::countRows()
{
    const int shown = m_table->model()->rowCount();
    const QString noun = m_filter->text().isEmpty() ? "" : "matching ";
    if (m_pages->currentWidget() == m_table)
        m_count->setText(QString("%1 %2%3").arg(shown).arg(noun, shown == 1 ? "row" : "rows"));
}

void DataPane::showText()
{
    const Report& report = m_run->report();
    const bool isLog = m_current.kind == Tab::Kind::Log;
    const std::size_t total = isLog ? report.log.size() : std::min(report.text.size(), mostOutputBytes);
    const bool isCut = isLog ? total > mostLogLines : report.text.size() > total;
    m_count->setText(
        !isCut ? ""
               : QString("Only the %1 is shown. A saved report has all of it.").arg(isLog ? "end" : "start"));
    m_text->setAccessibleName(m_current.title);
    if (m_textShown == 0) {
        m_text->clear();
        m_text->setMaximumBlockCount(isLog ? static_cast<int>(mostLogLines) : 0);
    }
    const std::size_t shown = std::exchange(m_textShown, total);
    if (shown >= total)
        return;
    if (isLog) {
        QStringList lines;
        for (std::size_t line = std::max(shown, total - std::min(total, mostLogLines)); line < total; ++line)
            lines << toQt(report.log[line]);
        m_text->appendPlainText(lines.join('\n'));
    } else {
        QTextCursor end(m_text->document());
        end.movePosition(QTextCursor::End);
        end.insertText(toQt(std::string_view(report.text).substr(shown, total - shown)));
        if (shown == 0)
            m_text->moveCursor(QTextCursor::Start);
    }
}

TableRef DataPane::details()
{
    const Report& report = m_run->report();
    Table table{.name = "details", .title = "Details", .columns = {{"section"}, {"name"}, {"value"}}};
    const auto add = [&](const char* section, const std::vector<Fact>& facts) {
        for (const Fact& fact : facts)
            table.rows.push_back({section, fact.name, fact.value});
    };
    add("Parameter", parameterFacts(m_catalog, report));
    add("Machine", factsOf(report.environment));
    add("Result", factsOf(report.summary));
    if (table.rows != m_details.get().rows)
        m_details = {std::make_shared<Report>(Report{.tables = {table}}), table.name};
    return m_details;
}

} // namespace tensorbench::ui
