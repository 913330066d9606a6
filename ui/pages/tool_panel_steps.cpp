// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"
#include "core/base/installation.h"
#include "core/job/dependencies.h"
#include "core/report/cells.h"
#include "ui/export/saving.h"
#include "ui/pages/result_area.h"
#include "ui/pages/target_chooser.h"
#include "ui/pages/tool_panel.h"
#include "ui/runs/field_names.h"
#include "ui/runs/offers.h"
#include "ui/runs/wording.h"
#include "ui/support/file_dialogs.h"
#include "ui/support/strings.h"

// The steps that lead on from a result. The result may come from a file that anybody wrote, so a step runs no
// code and writes no file until the user has agreed.
namespace tensorbench::ui {

void ToolPanel::take(const Offer& offer)
{
    if (!offer.tool.empty()) {
        emit toolOffered(offer, m_area->run()->report());
        return;
    }
    Json offered;
    try {
        offered = checkedOffer(m_tool, offer.parameters);
    } catch (const BadInput& fault) {
        return notice().post(Notice::Tone::Error, withFieldNames(m_tool, offerRefusal(fault).toStdString()));
    }
    const RunPointer result = m_area->run();
    const Json form = m_form->values();
    Json values = result->isPreview() ? form : result->request().parameters;
    for (const Parameter& parameter : m_tool.parameters) {
        if (concernsOutput(parameter))
            values[parameter.name] = form.value(parameter.name, Json());
    }
    values.update(offered);
    setValues(values);
    const bool wasRunHere = !result->isPreview() && !result->isSaved();
    proceed(offered, !wasRunHere,
            wasRunHere && !executesUserCode(m_tool, offered) &&
                m_targets->target() == result->request().target);
}

void ToolPanel::openOffered(const Json& values, const std::string& target)
{
    Json all = m_tool.formDefaults;
    all.update(values);
    setValues(all);
    m_targets->setTarget(target);
    if (m_active.empty())
        m_area->clear();
    proceed(values, true, false);
}

void ToolPanel::proceed(const Json& offered, bool onlyPreviews, bool isAgreed)
{
    if (!isAgreed && warnOfCode("This step"))
        return;
    const auto wanted = request(Json::object(), Checking::Strict);
    if (!wanted)
        return;
    const bool previews = onlyPreviews && m_tool.preview.is_object() && wanted->target.empty();
    const QStringList writes = writesAmong(m_tool, previews ? offered : wanted->parameters);
    if (!writes.isEmpty())
        askToRun("This step would write files or submit jobs, so it has not been run.", writes);
    else if (!isAgreed && !wanted->target.empty())
        askToRun("This step would run on " + toQt(wanted->target) + ".", {});
    else if (!previews)
        return run();
    m_preview.update();
}

void ToolPanel::rerun(const Json& changes)
{
    // Looking into a row must neither write the outputs again nor run a saved report's code.
    JobRequest again = m_area->run()->request();
    again.parameters.update(changes);
    for (const Parameter& parameter : m_tool.parameters) {
        if (concernsOutput(parameter))
            again.parameters.erase(parameter.name);
    }
    try {
        again.parameters = withoutUnusedParameters(m_tool, resolveParameters(m_tool, again.parameters));
    } catch (const BadParameter& problem) {
        return notice().post(Notice::Tone::Error, withFieldNames(m_tool, problem.what()));
    }
    // An output may also have a default.
    if (executesUserCode(m_tool, again.parameters) || !writesAmong(m_tool, again.parameters).isEmpty()) {
        setValues(again.parameters);
        return proceed(Json::object(), false, false);
    }
    const RunPointer run = submit(again);
    connect(run.get(), &Run::finished, this, [this, ended = std::weak_ptr(run)] {
        if (ended.lock()->report().status == Status::Cancelled)
            return;
        m_area->display(ended.lock());
        m_area->view().revealNewChart();
    });
}

void ToolPanel::followUp(const Preset& followUp)
{
    const RunPointer result = m_area->run();
    Json values = Json::object();
    for (const std::string& name : followUp.keeps)
        values[name] = result->report().parameters.value(name, Json());
    values.update(followUp.parameters);
    const auto output = std::ranges::find_if(
        m_tool.parameters, [&](const Parameter& each) { return each.isOutput && isSet(values, each.name); });
    if (output == m_tool.parameters.end())
        return runOnReport(result, values, m_targets->target());
    askForPath(this,
               {PathQuestion::Kind::SaveFile, parameterLabel(*output), toQt(exactCell(values[output->name]))},
               [this, result, values, name = output->name](const std::filesystem::path& path) {
                   Json chosen = values;
                   chosen[name] = path.string();
                   runOnReport(result, chosen, ""); // The user chose a place on this machine.
               });
}

void ToolPanel::runOnReport(const RunPointer& result, const Json& values, const std::string& target)
{
    // The next run is named after this file, so the file is named after this run's input.
    const QString input =
        runTitle(m_services.catalog, result->report()).section(" · ", -1).section('.', 0, 0);
    const std::filesystem::path name = toPath(fileNameFor(input, "report.json"));
    const auto work = [this, tool = m_tool, values, target, name,
                       report = result->sharedReport()]() -> Continuation {
        const std::string text = reportToJson(*report);
        const std::filesystem::path file = userDataFolder() / "scratch" /
                                           ("report-" + std::to_string(std::hash<std::string>()(text))) /
                                           name;
        writeFileAtomically(file, text);
        Json given = values;
        std::replace(given.begin(), given.end(), Json("${report}"), Json(file.string()));
        return [this, target, parameters = withoutUnusedParameters(tool, resolveParameters(tool, given))] {
            if (executesUserCode(m_tool, parameters)) {
                setValues(parameters);
                warnOfCode("This");
            } else {
                runAndDisplay({m_tool.name, parameters, target});
            }
        };
    };
    notice().hide();
    inBackground(this, work, notice().errorHandler());
}

bool ToolPanel::warnOfCode(const QString& subject)
{
    const Json values = m_form->values();
    const QStringList code = codeAmong(m_tool, values);
    if (code.isEmpty())
        return false;
    for (const Parameter& parameter : m_tool.parameters) {
        if (parameter.executes && isSet(values, parameter.name))
            m_form->reveal(parameter.name);
    }
    askToRun(subject + " would run code with your permissions. Run it only if you trust it.",
             code + writesAmong(m_tool, values));
    return true;
}

void ToolPanel::askToRun(const QString& question, const QStringList& settings)
{
    notice().post(Notice::Tone::Warning, (QStringList(question) + settings).join('\n'),
                  {{"Run it", [this] { run(); }}, {"Not now", {}}});
}

} // namespace tensorbench::ui
