// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/shapes_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tensorbench::embedding {

void reportShapes(const Job& job, const Shapes& shapes)
{
    const bool hasNames = std::ranges::any_of(shapes, [](const Shape& shape) { return !shape.name.empty(); });
    std::vector<Column> columns{{"rows", "", "Rows"}, {"dim", "", "Width"}, {"bag_size", "", "Bag size"}};
    if (hasNames)
        columns.push_back({"name", "", "Name"});
    job.table("shapes", "Shapes", columns);
    Json rows = Json::array();
    for (const Shape& shape : shapes) {
        rows.push_back({shape.rows, shape.dim, shape.bagSize ? plainNumber(*shape.bagSize) : Json()});
        if (hasNames)
            rows.back().push_back(shape.name.empty() ? Json() : Json(shape.name));
    }
    job.rows("shapes", std::move(rows));
}

std::vector<Json> tableLabels(const Shapes& shapes)
{
    std::map<std::string_view, int> uses;
    for (const Shape& shape : shapes)
        ++uses[shape.name];
    std::vector<Json> labels;
    for (const Shape& shape : shapes) {
        const std::size_t number = labels.size();
        if (shape.name.empty())
            labels.emplace_back(number);
        else
            labels.emplace_back(uses[shape.name] > 1 ? fmt::format("{} (table {})", shape.name, number)
                                                     : shape.name);
    }
    return labels;
}

Json plainNumber(double value)
{
    // A mean such as 37.6, times a batch, may miss a whole number by a rounding error.
    const double whole = std::round(value);
    return std::abs(value - whole) <= 1e-14 * whole ? Json(static_cast<std::int64_t>(whole)) : Json(value);
}

} // namespace tensorbench::embedding
