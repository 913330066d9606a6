// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "ui/runs/history.h"

#include <QListWidget>

namespace tensorbench::ui {

/// Saved runs, each with its title, its time and its answer.
class HistoryList : public QListWidget {
    Q_OBJECT

public:
    explicit HistoryList(const Catalog& catalog);

    /// Keeps the selection. `runningFile` is that of the job that runs now.
    void setEntries(const std::vector<HistoryEntry>& entries, const std::filesystem::path& runningFile);
    void setFilter(const QString& text);
    /// The oldest first.
    std::vector<std::filesystem::path> selectedFiles() const;
    bool isRenaming() const { return state() == EditingState; }

signals:
    void renamed(const std::filesystem::path& file, const QString& name);

private:
    const Catalog& m_catalog;
    QString m_filter;
};

} // namespace tensorbench::ui
