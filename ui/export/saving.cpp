// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/saving.h"

#include "core/job/outputs.h"
#include "core/report/csv.h"
#include "ui/results/result_view.h"
#include "ui/support/strings.h"

#include <QDesktopServices>
#include <QRegularExpression>
#include <QUrl>

namespace tensorbench::ui {
namespace {

struct Saving {
    std::filesystem::path path;
    std::string kind;
    std::vector<JobRequest> jobs;
    Writer write;
};

void save(Notice& outcome, const Saving& saving, bool force)
{
    const QString name = fromPath(saving.path);
    outcome.post(Notice::Tone::Info, "Saving " + name + "…");
    const auto work = [&outcome, saving, force, name]() -> Continuation {
        const Paths files = saving.kind == "csv"
                                ? Paths{saving.path / summaryCsvName, saving.path / runCsvName}
                                : Paths{saving.path};
        for (const std::filesystem::path& file : files) {
            try {
                const OutputGuard allowed({"", file, saving.kind}, filesReadBy(saving.jobs), force);
            } catch (const NeedsForce&) {
                return [&outcome, saving, file] {
                    outcome.post(Notice::Tone::Warning,
                                 fromPath(file) + " is not known to be an earlier export, and would be lost.",
                                 {{"Replace it", [&outcome, saving] { save(outcome, saving, true); }},
                                  {"Keep it", {}}});
                };
            }
        }
        saving.write(saving.path);
        return [&outcome, name] {
            outcome.post(Notice::Tone::Success, "Saved " + name,
                         {{"Open", [name] { QDesktopServices::openUrl(QUrl::fromLocalFile(name)); }}});
        };
    };
    inBackground(&outcome, work, outcome.errorHandler());
}

} // namespace

void askAndSave(Notice& outcome, const PathQuestion& question, const Writer& write, const std::string& kind,
                const JobRequest& job)
{
    std::vector<JobRequest> jobs{job};
    for (const ResultView* view : outcome.window()->findChildren<ResultView*>()) {
        if (view->isVisible() && view->run())
            jobs.push_back(view->run()->request());
    }
    askForPath(&outcome, question, [=, &outcome](const std::filesystem::path& path) {
        save(outcome, {path, kind, jobs, write}, false);
    });
}

Paths filesReadBy(const std::vector<JobRequest>& jobs)
{
    const Catalog catalog = Catalog::discover();
    Paths files;
    for (const JobRequest& job : jobs) {
        if (const Manifest* tool = catalog.find(job.tool))
            std::ranges::move(filesRead(*tool, job.parameters), std::back_inserter(files));
    }
    return files;
}

QString fileNameFor(const QString& title, const QString& suffix)
{
    static const QRegularExpression gaps(R"(\W+)", QRegularExpression::UseUnicodePropertiesOption);
    const QString name = title.toLower().split(gaps, Qt::SkipEmptyParts).join('-').left(60);
    return (name.isEmpty() ? "result" : name) + (suffix.isEmpty() ? "" : "." + suffix);
}

} // namespace tensorbench::ui
