// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/file_opener.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/data/recorded_requests.h"
#include "ui/pages/history_page.h"
#include "ui/pages/routing.h"
#include "ui/pages/tool_panel.h"
#include "ui/pages/workspace.h"
#include "ui/runs/comparison.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

struct DataFile {
    std::filesystem::path path;
    FileKind kind;
    bool holdsRequests = false;
};

/// What some files turned out to be.
struct Findings {
    std::vector<DataFile> data;
    std::vector<std::pair<std::filesystem::path, JobRequest>> jobs;
    std::optional<Report> report;
    QStringList readable;
    QStringList problems;
};

/// A job with a slip in it, or an error page called config.json, would otherwise pass for training text.
void refuseBrokenDocument(const std::filesystem::path& path)
{
    const std::string extension = lowerCase(path.extension().string());
    if (extension == ".json" || extension == ".yaml" || extension == ".yml")
        readDocument(path, DocumentSize::Large);
}

Findings examine(const Catalog& catalog, const std::vector<std::filesystem::path>& paths, bool takesAnything)
{
    Findings findings;
    std::vector<std::filesystem::path> reports;
    for (const std::filesystem::path& path : paths) {
        try {
            if (!std::filesystem::exists(path))
                badInput("{} does not exist. It may have been moved or deleted.", path.string());
            const bool holdsRequests = homeOfRequests(catalog).first && looksLikeRequests(path);
            const FileKind kind = holdsRequests ? FileKind::Checkpoint : identifyFile(path);
            if (!takesAnything && (kind == FileKind::Unknown || kind == FileKind::Text))
                refuseBrokenDocument(path);
            if (kind == FileKind::Report)
                reports.push_back(path);
            else if (kind == FileKind::Job)
                findings.jobs.emplace_back(path, readJobFile(catalog, path));
            else if (takesAnything || homeTool(catalog, kind))
                findings.data.push_back({path, kind, holdsRequests});
            else
                badInput(
                    "{} is nothing that a tool opens. To use it all the same, drop it on a field of a form.",
                    path.string());
            findings.readable << fromPath(path);
        } catch (const std::exception& error) {
            findings.problems << error.what();
        }
    }
    if (!reports.empty())
        findings.report = readOrCompare(catalog, reports);
    return findings;
}

/// A second file of a kind goes to the second parameter that opens it, if there is one.
void fillPanel(ToolPanel& panel, const DataFile& file, std::size_t earlierOfKind)
{
    const std::vector<const Parameter*> parameters = parametersOpening(panel.tool(), file.kind);
    panel.fill(*parameters[std::min(earlierOfKind, parameters.size() - 1)], file.path);
}

void openRequests(Workspace& workspace, const DataFile& file)
{
    const auto [tool, parameter] = homeOfRequests(workspace.services().catalog);
    const ToolPanel* before = workspace.currentPanel();
    ToolPanel& panel = workspace.showTool(*tool);
    panel.fill(*parameter, file.path);
    if (&panel != before)
        panel.offerOtherTools(file.kind, file.path);
}

void openData(Workspace& workspace, const std::vector<DataFile>& files)
{
    const Catalog& catalog = workspace.services().catalog;
    ToolPanel* toRun = nullptr;
    for (auto file = files.begin(); file != files.end(); ++file) {
        ToolPanel* panel = workspace.currentPanel();
        const Manifest* home = homeTool(catalog, file->kind);
        // Requests are no model, but the tool that shows any checkpoint keeps those that are dropped on it.
        if (file->holdsRequests && (!panel || &panel->tool() != home)) {
            openRequests(workspace, *file);
            continue;
        }
        const bool stays = panel && !parametersOpening(panel->tool(), file->kind).empty();
        if (!stays)
            panel = &workspace.showTool(*home);
        // What runs unasked starts from the defaults: a form may still name an output to be overwritten.
        if (panel != toRun && &panel->tool() == home && runsWhenOpened(*home, file->kind)) {
            panel->resetForm();
            toRun = panel;
        }
        fillPanel(*panel, *file, std::ranges::count(files.begin(), file, file->kind, &DataFile::kind));
        if (!stays)
            panel->offerOtherTools(file->kind, file->path);
    }
    if (toRun && !toRun->wouldRunCode())
        toRun->run();
}

void openFindings(Workspace& workspace, Findings& findings, const Parameter* field)
{
    for (const QString& path : findings.readable)
        workspace.services().settings.addRecentFile(path);
    ToolPanel* panel = workspace.currentPanel();
    if (!field)
        openData(workspace, findings.data);
    else if (!findings.data.empty() && panel && panel->tool().findParameter(field->name) == field)
        panel->fill(*field, findings.data.front().path);

    const Catalog& catalog = workspace.services().catalog;
    for (const auto& [path, job] : findings.jobs)
        workspace.showTool(catalog.require(job.tool)).openJob(job, fromPath(path.filename()));
    if (findings.report) {
        const auto run = std::make_shared<Run>(std::move(*findings.report));
        if (const Manifest* tool = catalog.find(run->report().tool))
            workspace.showTool(*tool).openRun(run);
        else
            workspace.showHistory().showUnlisted(run);
    }
    if (!findings.problems.isEmpty())
        workspace.currentPage().notice().post(Notice::Tone::Error, findings.problems.join('\n'));
}

} // namespace

void openFiles(Workspace& workspace, const std::vector<std::filesystem::path>& paths, const Parameter* field)
{
    inBackground(
        &workspace,
        [&workspace, paths, field, catalog = workspace.services().catalog]() -> Continuation {
            const auto findings = std::make_shared<Findings>(examine(catalog, paths, field != nullptr));
            return [&workspace, findings, field] { openFindings(workspace, *findings, field); };
        },
        [&workspace](const QString& message) {
            workspace.currentPage().notice().post(Notice::Tone::Error, message);
        });
}

} // namespace tensorbench::ui
