// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/history_list.h"

#include "ui/runs/field_names.h"
#include "ui/runs/wording.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"

#include <QPainter>
#include <QStyledItemDelegate>

namespace tensorbench::ui {
namespace {

enum EntryRole { FileRole = Qt::UserRole, TimeRole, AnswerRole, IconRole, TroubleRole };

class EntryDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override { return {100, 66}; }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme& colors = theme();
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(option.state.testFlag(QStyle::State_HasFocus) ? QPen(colors.accent)
                                                                      : QPen(Qt::NoPen));
        painter->setBrush(option.state.testFlag(QStyle::State_Selected) ? colors.tint(colors.accent, 0.16)
                                                                        : colors.surface);
        painter->drawRoundedRect(QRectF(option.rect).adjusted(8.5, 1.5, -8.5, -1.5), 6, 6);
        paintIcon(*painter, index.data(IconRole).toString().toStdString(),
                  QRectF(option.rect.left() + 16, option.rect.top() + 8, 18, 18), colors.accent);
        QRect line = titleArea(option.rect);
        const auto write = [&](int role, const QFont& font, const QColor& color) {
            painter->setFont(font);
            painter->setPen(color);
            painter->drawText(
                line, Qt::AlignVCenter,
                painter->fontMetrics().elidedText(index.data(role).toString(), Qt::ElideRight, line.width()));
            line.translate(0, 17);
        };
        write(Qt::DisplayRole, textFont(13, QFont::DemiBold), colors.text);
        write(AnswerRole, textFont(12), colors.text);
        write(TimeRole, textFont(11), index.data(TroubleRole).toBool() ? colors.bad : colors.muted);
        painter->restore();
    }

    void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                              const QModelIndex&) const override
    {
        editor->setGeometry(titleArea(option.rect).adjusted(-4, -3, 0, 3));
    }

private:
    static QRect titleArea(const QRect& item)
    {
        return {item.left() + 42, item.top() + 7, item.width() - 58, 18};
    }
};

} // namespace

HistoryList::HistoryList(const Catalog& catalog) : m_catalog(catalog)
{
    setAccessibleName("Saved runs");
    setItemDelegate(new EntryDelegate(this));
    setUniformItemSizes(true);
    setSelectionMode(ExtendedSelection);
    setEditTriggers(EditKeyPressed);
    setVerticalScrollMode(ScrollPerPixel);
    connect(this, &QListWidget::itemChanged, this, [this](const QListWidgetItem* item) {
        emit renamed(toPath(item->data(FileRole).toString()), item->text().trimmed());
    });
}

void HistoryList::setEntries(const std::vector<HistoryEntry>& entries,
                             const std::filesystem::path& runningFile)
{
    const std::vector<std::filesystem::path> selected = selectedFiles();
    const QSignalBlocker quiet(this);
    while (count() > std::ssize(entries))
        delete takeItem(count() - 1);
    for (int row = 0; row < std::ssize(entries); ++row) {
        const Report& report = entries[row].report;
        const Manifest* tool = m_catalog.find(report.tool);
        const bool isRunning = entries[row].file == runningFile;
        const QString outcome = isRunning ? "Running" : outcomeText(report.status);
        const QString answer =
            withFieldNames(m_catalog, report, report.answer.empty() ? report.error : report.answer)
                .simplified();
        QListWidgetItem* entry = row < count() ? item(row) : new QListWidgetItem(this);
        entry->setFlags(entry->flags().setFlag(Qt::ItemIsEditable, !isRunning));
        entry->setText(runTitle(m_catalog, report));
        entry->setToolTip(plainToolTip(answer));
        entry->setData(FileRole, fromPath(entries[row].file));
        entry->setData(TimeRole,
                       startedText(report) + (report.status == Status::Ok ? "" : "  ·  " + outcome));
        entry->setData(AnswerRole, answer.isEmpty() ? "No answer" : answer);
        entry->setData(Qt::AccessibleDescriptionRole, outcome + ". " + answer);
        entry->setData(IconRole, toQt(tool ? tool->icon : ""));
        entry->setData(TroubleRole, !report.error.empty());
        entry->setSelected(std::ranges::count(selected, entries[row].file) > 0);
        if (entry->isSelected())
            setCurrentRow(row, QItemSelectionModel::NoUpdate);
    }
    setFilter(m_filter);
}

void HistoryList::setFilter(const QString& text)
{
    m_filter = text;
    for (int row = 0; row < count(); ++row) {
        const QListWidgetItem* entry = item(row);
        const QString words =
            entry->text() + ' ' + entry->data(AnswerRole).toString() + ' ' + entry->data(TimeRole).toString();
        setRowHidden(row, !words.contains(text.trimmed(), Qt::CaseInsensitive));
    }
}

std::vector<std::filesystem::path> HistoryList::selectedFiles() const
{
    std::vector<std::filesystem::path> files;
    for (const QListWidgetItem* entry : selectedItems())
        files.push_back(toPath(entry->data(FileRole).toString()));
    std::ranges::sort(files);
    return files;
}

} // namespace tensorbench::ui
