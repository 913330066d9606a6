// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_index.h"

#include <QTableView>

namespace tensorbench::ui {

class LiveListModel;

/// The blocks that are alive at a moment, in the order given. Its header only says how to sort them.
class LiveList : public QTableView {
    Q_OBJECT

public:
    LiveList();

    void showBlocks(std::shared_ptr<const BlockIndex> index, std::vector<int> blocks);
    void markBlock(int block);

signals:
    void blockPicked(int block);
    void zoomRequested();

protected:
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitColumns();

    LiveListModel* m_model;
};

} // namespace tensorbench::ui
