// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/history_page.h"

#include "ui/runs/comparison.h"
#include "ui/support/strings.h"

#include <QStackedWidget>

namespace tensorbench::ui {

HistoryPage::HistoryPage(Services& services)
    : m_services(services),
      m_list(new HistoryList(services.catalog)),
      m_stack(new QStackedWidget),
      m_result(new ResultView(services.catalog, notice())),
      m_entries(std::make_shared<std::vector<HistoryEntry>>())
{
    m_stack->addWidget(
        makeEmptyState("clock", "Every run is kept here",
                       "Select a run to see it again. Select several to overlay their plots and see "
                       "which parameters differ. Report files can be dropped here too."));
    m_stack->addWidget(m_result);
    split(makeListColumn(), m_stack);
    refreshButtons();

    connect(m_list, &QListWidget::itemSelectionChanged, this, [this] {
        notice().hide();
        loadSelection();
    });
    connect(m_list, &QListWidget::itemActivated, m_open, &QPushButton::click);
    connect(m_list, &HistoryList::renamed, this, &HistoryPage::rename);
    connect(m_result, &ResultView::rerunRequested, m_open, &QPushButton::click);
    connect(m_result, &ResultView::offerChosen, this,
            [this](const Offer& offer) { emit offerChosen(m_result->run(), offer); });
    connect(&services.queue, &JobQueue::changed, this, [this] {
        if (isVisible())
            reload();
    });
    m_list->addAction("Delete", QKeySequence::Delete, m_delete, &QPushButton::click)
        ->setShortcutContext(Qt::WidgetShortcut);
}

QWidget* HistoryPage::makeListColumn()
{
    QLineEdit* search = makeSearchBox("Search runs");
    search->setMaximumWidth(QWIDGETSIZE_MAX);
    connect(search, &QLineEdit::textChanged, m_list, &HistoryList::setFilter);
    QVBoxLayout* header = makeColumn(nullptr, 0, 2);
    header->setContentsMargins(16, 12, 14, 8);
    header->addWidget(makeLabel("History", "heading"));
    header->addWidget(makeParagraph("Ctrl-click several runs to compare them.", "muted"));
    header->addSpacing(6);
    header->addWidget(search);

    m_open = makeButton("Open", "", [this] { emit reopenRequested(m_result->run(), false); });
    m_runAgain = makeButton("Run again", "", [this] { emit reopenRequested(m_result->run(), true); });
    m_rename = makeButton("Rename", "link", [this] { m_list->editItem(m_list->selectedItems().front()); });
    m_delete = makeButton("Delete", "link", [this] { askToDelete(); });
    describe(m_open, "Open", "Show it in its tool's panel, with its parameters in the form.");
    QFrame* footer = makeFrame("footer");
    QHBoxLayout* buttons = makeRow(footer, 10, 4);
    buttons->addWidget(m_open);
    buttons->addWidget(m_runAgain);
    buttons->addStretch();
    buttons->addWidget(m_rename);
    buttons->addWidget(m_delete);

    QFrame* side = makeFrame("column");
    QVBoxLayout* column = makeColumn(side, 0, 0);
    column->setContentsMargins(0, 0, 1, 0); // The list would cover the frame's border.
    column->addLayout(header);
    column->addWidget(m_list, 1);
    column->addWidget(footer);
    return side;
}

ResultView* HistoryPage::shownResult() const
{
    return m_stack->currentWidget() == m_result ? m_result : nullptr;
}

void HistoryPage::showEvent(QShowEvent*)
{
    reload();
}

void HistoryPage::reload()
{
    const auto read = [this, known = m_entries, listing = ++m_listing]() -> Continuation {
        return [this, listing,
                entries = std::make_shared<const std::vector<HistoryEntry>>(readHistory(*known))] {
            if (listing != m_listing || m_list->isRenaming())
                return;
            const std::vector<std::filesystem::path> selected = m_list->selectedFiles();
            const auto versions = [&](const std::vector<HistoryEntry>& list) {
                std::vector<std::filesystem::file_time_type> times;
                for (const HistoryEntry& entry : list) {
                    if (std::ranges::binary_search(selected, entry.file))
                        times.push_back(entry.modified);
                }
                return times;
            };
            const bool selectionChanged = versions(*entries) != versions(*m_entries);
            m_entries = entries;
            m_list->setEntries(*entries, m_services.queue.currentFile());
            if (selectionChanged)
                loadSelection();
            else if (selected.empty() && !shownResult())
                m_list->setCurrentRow(0, QItemSelectionModel::ClearAndSelect);
            refreshButtons();
        };
    };
    inBackground(this, read, notice().errorHandler());
}

void HistoryPage::loadSelection()
{
    const std::vector<std::filesystem::path> files = m_list->selectedFiles();
    const int loading = ++m_loading;
    m_isLoading = !files.empty();
    if (files.empty())
        m_stack->setCurrentIndex(0);
    refreshButtons();
    if (files.empty())
        return;
    if (files == std::vector{m_services.queue.currentFile()})
        return display(m_services.queue.current());
    inBackground(
        this,
        [this, files, loading, catalog = m_services.catalog]() -> Continuation {
            return [this, loading, report = std::make_shared<Report>(readOrCompare(catalog, files))] {
                if (loading == m_loading)
                    display(std::make_shared<Run>(std::move(*report)));
            };
        },
        [this, loading](const QString& message) {
            if (loading != m_loading)
                return;
            m_stack->setCurrentIndex(0);
            notice().post(Notice::Tone::Error, message);
        });
}

void HistoryPage::showUnlisted(const RunPointer& run)
{
    m_list->clearSelection();
    display(run);
}

void HistoryPage::display(const RunPointer& run)
{
    m_isLoading = false;
    m_result->display(run);
    m_stack->setCurrentWidget(m_result);
    refreshButtons();
}

void HistoryPage::refreshButtons()
{
    const std::vector<std::filesystem::path> files = m_list->selectedFiles();
    const bool isIdle = !files.empty() && std::ranges::count(files, m_services.queue.currentFile()) == 0;
    const bool canOpen = files.size() == 1 && !m_isLoading && shownResult() &&
                         m_services.catalog.find(m_result->run()->report().tool);
    m_open->setEnabled(canOpen);
    m_runAgain->setEnabled(canOpen);
    m_rename->setEnabled(isIdle && files.size() == 1);
    m_delete->setEnabled(isIdle);
}

void HistoryPage::rename(const std::filesystem::path& file, const QString& name)
{
    const auto write = [this, file, name]() -> Continuation {
        renameRun(file, name.toStdString());
        return [this] { reload(); };
    };
    inBackground(this, write, notice().errorHandler());
}

void HistoryPage::askToDelete()
{
    const std::vector<std::filesystem::path> files = m_list->selectedFiles();
    const auto remove = [this, files]() -> Continuation {
        for (const std::filesystem::path& file : files)
            std::filesystem::remove(file);
        return [this] { reload(); };
    };
    const QString question = files.size() == 1 ? "Delete this run for good?"
                                               : QString("Delete these %1 runs for good?").arg(files.size());
    notice().post(
        Notice::Tone::Warning, question,
        {{"Delete for good", [this, remove] { inBackground(this, remove, notice().errorHandler()); }},
         {"Keep", {}}});
}

} // namespace tensorbench::ui
