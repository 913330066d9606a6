// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

class QTreeView;

namespace tensorbench::ui {

class PathTreeModel;

/// Dotted paths as a tree that can be searched. It keeps its state while the paths stay the same.
class TreeChart : public ChartView {
public:
    TreeChart();

    bool isPicture() const override { return false; }
    QString usage() const override;
    std::vector<QWidget*> makeControls() override;
    void markRow(int row) override;
    QSize sizeHint() const override;

protected:
    bool refresh(Change change) override;
    void draw(Canvas&, const QSize&) override {}
    int pageHeight(int) const override { return 0; }

private:
    void rebuild();
    void arrange();
    void activate(const QModelIndex& index);

    QTreeView* m_view;
    PathTreeModel* m_model;
    std::shared_ptr<const std::vector<std::string>> m_paths;
    std::vector<std::size_t> m_columns;
    std::string m_filter;
    int m_build = 0;
};

} // namespace tensorbench::ui
