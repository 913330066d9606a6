// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "core/report/report.h"

#include <QString>
#include <span>

// How the window and its PDFs speak of a run.
namespace tensorbench::ui {

/// Of a report's headlines, charts and tables, the window and the PDF show the first so many.
inline constexpr std::size_t mostPartsShown = 100;

template <typename Part>
std::span<const Part> partsShown(const std::vector<Part>& parts)
{
    return std::span(parts).first(std::min(parts.size(), mostPartsShown));
}

/// The last part of a path, or for a model in the Hugging Face cache its repository.
QString shortName(const QString& path);
QString toolTitle(const Catalog& catalog, const Report& report);
/// The user's name for it, or else the tool and its main input: "Batch size · gpt2".
QString runTitle(const Catalog& catalog, const Report& report);
/// For a run that is over: "Done", "Cancelled", "Unfinished".
QString outcomeText(Status status);
/// In local time.
QString startedText(const Report& report);
QString parameterLabel(const Parameter& parameter);

struct Fact {
    std::string name;
    std::string value;
};
/// The parameters that were set, under their labels. Defaults that had no effect are left out.
std::vector<Fact> parameterFacts(const Catalog& catalog, const Report& report);
/// A headline figure. A unit that is a word goes with the name, to keep the figure short.
Fact headlineFact(const Report& report, const Column& headline);
/// The keys and values of an object such as a report's environment.
std::vector<Fact> factsOf(const Json& object);

/// Says that a report has more parts than are shown, or is empty.
QString omissionsText(const Report& report);

} // namespace tensorbench::ui
