// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/charts/flame_view.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

namespace tensorbench::ui {
namespace {

/// The flame graph of a table whose rows name their parents.
class FlameChart : public FlameView {
public:
    std::vector<QWidget*> makeControls() override
    {
        m_measures = new DropDown;
        m_measures->setFixedWidth(190);
        describe(m_measures, "Measure", "What the width of a box stands for.");
        connect(m_measures, &QComboBox::activated, this, [this](int index) {
            m_measure = index;
            rebuild();
        });
        QLineEdit* box = makeSearchBox("Find");
        box->setMaximumWidth(120);
        connect(box, &QLineEdit::textChanged, this, &FlameChart::search);
        QPushButton* fit = makeIconButton("layers", "Label every level, and scroll", {});
        fit->setCheckable(true);
        connect(fit, &QPushButton::toggled, this, &FlameChart::labelEveryLevel);
        return {m_measures, box, fit};
    }

protected:
    bool refresh(Change change) override
    {
        const std::vector<std::size_t> measures = columnsNamed(table().get(), chart().y);
        m_measure = m_measure < measures.size() ? m_measure : 0;
        if (change != Change::RowsAdded) {
            resetZoom();
            markRow(FlameTree::none);
        }
        if (m_measures && change != Change::RowsAdded) {
            m_measures->clear();
            for (const std::size_t column : measures)
                m_measures->addItem(toQt(columnTitle(table().get().columns[column])));
            m_measures->setCurrentIndex(static_cast<int>(m_measure));
            m_measures->setVisible(measures.size() > 1);
        }
        rebuild();
        return true;
    }

    QString label(int node) const override
    {
        return toQt(exactCell(table().cell(node, table().get().columnIndex(chart().x))));
    }

    QString amount(double value) const override
    {
        const auto column = measure();
        const std::string unit = column ? table().get().columns[*column].unit : "";
        return toQt(unit.empty() && value >= 1e6 ? formatCount(value) : formatQuantity(value, unit));
    }

    QString details(int node) const override
    {
        return describeCells(node,
                             withDetails(columnsNamed(table().get(), chart().y), chart(), table().get()));
    }

private:
    std::optional<std::size_t> measure() const
    {
        const std::vector<std::size_t> measures = columnsNamed(table().get(), chart().y);
        return m_measure < measures.size() ? std::optional(measures[m_measure]) : std::nullopt;
    }

    void rebuild()
    {
        const Table& rows = table().get();
        setTree(FlameTree(rows, rows.columnIndex(textOption(chart(), "id")),
                          rows.columnIndex(textOption(chart(), "parent")), measure()),
                zoomedNode());
    }

    std::size_t m_measure = 0;
    QComboBox* m_measures = nullptr;
};

} // namespace

std::unique_ptr<ChartView> makeFlameChart()
{
    return std::make_unique<FlameChart>();
}

} // namespace tensorbench::ui
