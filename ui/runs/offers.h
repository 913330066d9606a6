// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "core/report/report.h"

#include <QStringList>

// What an offer would do. It may come from a file that anybody wrote.
namespace tensorbench::ui {

/// The offered values, checked and under their proper names. Null resets a parameter. Throws BadInput.
Json checkedOffer(const Manifest& tool, const Json& offered);
/// Says which tool the offer opens and what it sets, whatever its title claims.
QString offerDetails(const Catalog& catalog, const Report& report, const Offer& offer);
/// Why the window does not follow an offer.
QString offerRefusal(const BadInput& fault);

/// "Label: value" for each value that would run the user's code.
QStringList codeAmong(const Manifest& tool, const Json& values);
/// The same for each that would write or replace a file, or submit jobs.
QStringList writesAmong(const Manifest& tool, const Json& values);
/// True for an output, and for the flag that lets it replace any file.
bool concernsOutput(const Parameter& parameter);

} // namespace tensorbench::ui
