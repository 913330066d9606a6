// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/charts/chart_view.h"
#include "ui/charts/path_tree_model.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

#include <QHeaderView>
#include <QTreeView>

namespace tensorbench::ui {
namespace {

/// Expands level by level while few rows are shown. A level with a single group is always expanded.
void openOverview(QTreeView& view)
{
    constexpr std::size_t fewRows = 16;
    const QAbstractItemModel& model = *view.model();
    std::size_t shown = 0;
    for (std::vector<QModelIndex> level(1); !level.empty();) {
        std::vector<QModelIndex> groups;
        for (const QModelIndex& group : level) {
            shown += model.rowCount(group);
            for (int row = 0; row < model.rowCount(group); ++row) {
                if (const QModelIndex child = model.index(row, 0, group); model.hasChildren(child))
                    groups.push_back(child);
            }
        }
        if (shown > fewRows && level.size() > 1)
            return;
        for (const QModelIndex& group : std::exchange(level, groups))
            view.expand(group);
    }
}

/// Dotted paths as a tree that can be searched. It keeps its state while the paths stay the same.
class TreeChart : public ChartView {
public:
    TreeChart()
        : m_view(new QTreeView),
          m_model(new PathTreeModel(this)),
          m_paths(std::make_shared<std::vector<std::string>>())
    {
        makeColumn(this, 0, 0)->addWidget(m_view);
        m_view->setModel(m_model);
        m_view->setAccessibleName("Tree");
        m_view->setUniformRowHeights(true);
        m_view->setAllColumnsShowFocus(true);
        m_view->setTextElideMode(Qt::ElideMiddle);
        m_view->header()->setResizeContentsPrecision(100);
        connect(m_view, &QTreeView::activated, this, &TreeChart::activate);
        connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
                [this](const QModelIndex& index) {
                    if (m_view->hasFocus())
                        emit rowPicked(m_model->rowOf(index));
                });
    }

    bool isPicture() const override { return false; }

    QString usage() const override
    {
        return chart().options.contains("activate") ? "Double-click a row, or press Enter, to look into it."
                                                    : "";
    }

    std::vector<QWidget*> makeControls() override
    {
        QLineEdit* box = makeSearchBox("Search");
        connect(box, &QLineEdit::textChanged, this, [this](const QString& text) {
            m_filter = text.trimmed().toStdString();
            rebuild();
        });
        return {box};
    }

    void markRow(int row) override { m_view->setCurrentIndex(m_model->indexOfRow(row)); }

    QSize sizeHint() const override
    {
        // A few rows, such as the trees of one file, would leave a full-sized card mostly empty.
        constexpr int mostLines = 10;
        constexpr int lineHeight = 27;
        int lines = 2; // The header and a scroll bar.
        for (auto path = m_paths->begin(); path != m_paths->end() && lines < mostLines; ++path)
            lines += 1 + static_cast<int>(std::ranges::count(*path, '.'));
        return {600, std::min(lines, mostLines) * lineHeight};
    }

protected:
    bool refresh(Change) override
    {
        const Table& rows = table().get();
        std::vector<std::size_t> columns = columnsNamed(rows, chart().y);
        std::vector<std::string> paths;
        if (const auto pathColumn = rows.columnIndex(chart().x)) {
            columns.insert(columns.begin(), *pathColumn);
            for (const auto& row : rows.rows)
                paths.push_back(exactCell(row[*pathColumn]));
        }

        if (paths == *m_paths && columns == m_columns) {
            m_model->setTable(table());
            m_view->viewport()->update();
            return true;
        }
        m_paths = std::make_shared<const std::vector<std::string>>(std::move(paths));
        m_columns = std::move(columns);
        updateGeometry();
        rebuild();
        return true;
    }

    void draw(Canvas&, const QSize&) override {}
    int pageHeight(int) const override { return 0; }

private:
    void rebuild()
    {
        inBackground(this, [this, paths = m_paths, filter = m_filter, build = ++m_build]() -> Continuation {
            const auto tree = std::make_shared<PathTree>(PathTree::build(*paths, filter));
            return [this, tree, build] {
                if (build != m_build)
                    return;
                m_model->reset(std::move(*tree), table(), m_columns);
                arrange();
            };
        });
    }

    void arrange()
    {
        constexpr int fewMatches = 2000;
        if (!m_filter.empty() && m_model->leafCount() <= fewMatches)
            m_view->expandAll();
        else
            openOverview(*m_view);
        int others = 0;
        for (int column = 1; column < m_model->columnCount({}); ++column) {
            m_view->resizeColumnToContents(column);
            m_view->setColumnWidth(column, std::clamp(m_view->columnWidth(column) + 14, 84, 200));
            others += m_view->columnWidth(column);
        }
        m_view->setColumnWidth(0, std::clamp(m_view->viewport()->width() - others - 12, 220, 520));
    }

    void activate(const QModelIndex& index)
    {
        const int row = m_model->rowOf(index);
        if (row < 0)
            return;
        Json parameters = Json::object();
        for (const Json& mapping : listOption(chart(), "activate")) {
            for (const auto& [parameter, column] : mapping.items())
                parameters[parameter] = table().cell(row, table().get().columnIndex(exactCell(column)));
        }
        if (!parameters.empty())
            emit rerunRequested(parameters);
    }

    QTreeView* m_view;
    PathTreeModel* m_model;
    std::shared_ptr<const std::vector<std::string>> m_paths;
    std::vector<std::size_t> m_columns;
    std::string m_filter;
    int m_build = 0;
};

} // namespace

std::unique_ptr<ChartView> makeTreeChart()
{
    return std::make_unique<TreeChart>();
}

} // namespace tensorbench::ui
