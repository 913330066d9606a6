// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/live_blocks.h"

#include <QWidget>

class QLabel;
class QPushButton;

namespace tensorbench::ui {

class LiveFlame;
class LiveList;

/// What is alive at a moment: its totals, and a list or a flame graph, or both where there is room.
/// The blocks are found, searched and sorted on another thread.
class LivePane : public QWidget {
    Q_OBJECT

public:
    LivePane();

    void showMoment(std::shared_ptr<const BlockIndex> index, Moment moment);
    void markBlock(int block);
    /// Shows the latest moment now, without waiting for the other thread.
    void catchUp();
    const QString& searchText() const { return m_wanted.query.text; }
    QString caption() const;
    QString totals() const;
    /// Null if the blocks have no frames.
    LiveFlame* flame() const;

signals:
    void blockPicked(int block);
    void zoomRequested();
    void searchChanged();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Question {
        std::shared_ptr<const BlockIndex> index;
        LiveQuery query;

        bool operator==(const Question&) const = default;
    };
    struct Answer;

    void ask();
    void present(Answer answer);
    void arrange();

    Question m_wanted;
    Question m_shown;
    bool m_isAsking = false;
    bool m_prefersFlame = false;
    int m_marked = BlockIndex::none;
    QLabel* m_caption;
    QLabel* m_totals;
    QLabel* m_faults;
    QPushButton* m_listTab;
    QPushButton* m_flameTab;
    LiveList* m_list;
    LiveFlame* m_flame;
};

} // namespace tensorbench::ui
