// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/tool_panel.h"

#include "core/job/dependencies.h"
#include "core/job/job_files.h"
#include "core/report/cells.h"
#include "ui/export/saving.h"
#include "ui/pages/form_column.h"
#include "ui/pages/result_area.h"
#include "ui/runs/field_names.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>

namespace tensorbench::ui {

ToolPanel::ToolPanel(Services& services, const Manifest& tool)
    : m_services(services),
      m_tool(tool),
      m_side(new FormColumn(tool, notice())),
      m_form(&m_side->form()),
      m_targets(&m_side->targets()),
      m_area(new ResultArea(services.catalog, tool, notice())),
      m_preview(services.previewer, [this] { return previewRequest(); })
{
    split(m_side, m_area);
    connect(m_side, &FormColumn::runRequested, this, &ToolPanel::run);
    connect(m_side, &FormColumn::exampleChosen, this, &ToolPanel::runExample);
    connect(m_side, &FormColumn::cancelRequested, this,
            [this] { m_services.queue.cancel(RunPointer(m_active.front())); });
    connect(m_side, &FormColumn::commandRequested, this, &ToolPanel::copyCommand);
    connect(m_side, &FormColumn::saveRequested, this, &ToolPanel::saveJob);
    connect(m_side, &FormColumn::resetRequested, this, &ToolPanel::resetForm);
    connect(m_form, &ParameterForm::edited, this, &ToolPanel::storeForm);
    connect(m_form, &ParameterForm::edited, &m_preview, &LivePreview::update);
    connect(m_form, &ParameterForm::exampleCleared, this, &ToolPanel::tellOfClearedExample);
    connect(&m_preview, &LivePreview::ready, m_area, &ResultArea::display);
    connect(&m_preview, &LivePreview::ready, this, &ToolPanel::refreshFreshness);
    connect(&m_preview, &LivePreview::stateChanged, this, &ToolPanel::refreshFreshness);
    connect(m_area, &ResultArea::ended, m_form, &ParameterForm::noteResult);
    connect(m_area, &ResultArea::earlierRunChosen, this, &ToolPanel::openRun);
    connect(m_area, &ResultArea::exampleChosen, this, &ToolPanel::runExample);
    connect(m_area, &ResultArea::followUpChosen, this, &ToolPanel::followUp);
    connect(m_area, &ResultArea::otherToolChosen, this, &ToolPanel::otherToolChosen);
    connect(&m_area->view(), &ResultView::rerunRequested, this, &ToolPanel::rerun);
    connect(&m_area->view(), &ResultView::offerChosen, this, &ToolPanel::take);

    const Json stored = services.settings.form(tool.name);
    m_form->setValues(stored.empty() ? tool.formDefaults : stored);
    if (!stored.empty() && stored != tool.formDefaults)
        m_preview.update();
}

ResultView* ToolPanel::shownResult() const
{
    return m_area->shownResult();
}

void ToolPanel::showEvent(QShowEvent*)
{
    m_targets->reload();
    refreshActivity();
}

void ToolPanel::hideEvent(QHideEvent*)
{
    // Only the panel on view asks for previews, so that no two take turns at stopping each other's.
    m_preview.setHeld(true);
}

std::optional<JobRequest> ToolPanel::request(const Json& extra, Checking checking)
{
    Json values = m_form->values();
    values.update(extra);
    m_form->clearProblems();
    try {
        Json resolved = resolveParameters(m_tool, values);
        // A value that the user did not choose must not cause a warning.
        for (const Parameter& parameter : m_tool.parameters) {
            if (m_form->isPreset(parameter) && !extra.contains(parameter.name) &&
                whyUnused(m_tool, parameter, resolved))
                resolved[parameter.name] = parameter.defaultValue;
        }
        return JobRequest{m_tool.name, withAbsolutePaths(m_tool, resolved, toPath(QDir::currentPath())),
                          m_targets->target()};
    } catch (const BadParameter& problem) {
        if (checking == Checking::WhileTyping && !values.contains(problem.parameter()))
            return std::nullopt;
        Field* field = m_form->showProblem(problem);
        if (!field)
            notice().post(Notice::Tone::Error, withFieldNames(m_tool, problem.what()));
        else if (checking == Checking::Strict)
            m_side->focusOn(field);
    }
    return std::nullopt;
}

void ToolPanel::setValues(const Json& values)
{
    m_form->setValues(values);
    m_unconfirmed = m_form->values();
    storeForm();
    m_preview.forget();
    m_area->offerOtherTools(FileKind::Unknown, {});
    notice().hide();
}

void ToolPanel::storeForm()
{
    Json values = m_form->values();
    for (const Parameter& parameter : m_tool.parameters) {
        if (parameter.executes &&
            values.value(parameter.name, Json()) == m_unconfirmed.value(parameter.name, Json()))
            values.erase(parameter.name);
    }
    m_services.settings.setForm(m_tool.name, values);
}

void ToolPanel::tellOfClearedExample(const Json& cleared)
{
    QStringList labels;
    for (const auto& [name, value] : cleared.items())
        labels << "“" + parameterLabel(*m_tool.findParameter(name)) + "”";
    const auto putBack = [this, cleared] {
        for (const auto& [name, value] : cleared.items())
            m_form->enter(name, value);
    };
    notice().post(Notice::Tone::Info, "Reset what the example had set: " + labels.join(", ") + ".",
                  {{"Put it back", putBack}});
}

std::optional<JobRequest> ToolPanel::previewRequest()
{
    const bool hasPreview = m_tool.preview.is_object();
    auto wanted = request(hasPreview ? m_tool.preview : Json::object(), Checking::WhileTyping);
    if (!wanted || !hasPreview || !wanted->target.empty() || executesUserCode(m_tool, wanted->parameters))
        return std::nullopt;
    // A preview writes nothing, even where its manifest forgets an output.
    for (const Parameter& parameter : m_tool.parameters) {
        if (parameter.isOutput && parameter.defaultValue.is_null())
            wanted->parameters[parameter.name] = nullptr;
    }
    // The preview's own values, such as `plan`, must not cause warnings about the user's.
    wanted->parameters = withoutUnusedParameters(m_tool, wanted->parameters);
    return wanted;
}

void ToolPanel::run(const Json& extra)
{
    m_form->renewExampleOutputs();
    const auto wanted = request(extra, Checking::Strict);
    if (!wanted)
        return;
    notice().hide();
    m_unconfirmed = Json::object();
    storeForm();
    runAndDisplay(*wanted);
}

void ToolPanel::runAndDisplay(const JobRequest& request)
{
    const RunPointer run = submit(request);
    if (m_active.size() == 1) {
        m_area->display(run);
        return refreshFreshness();
    }
    // A run that waits behind another of this panel is shown when its turn comes.
    const auto turn = std::make_shared<QMetaObject::Connection>();
    *turn = connect(run.get(), &Run::changed, this, [this, turn, waiting = std::weak_ptr(run)] {
        const RunPointer started = waiting.lock();
        disconnect(*turn);
        if (started == m_services.queue.current())
            m_area->display(started);
    });
}

RunPointer ToolPanel::submit(const JobRequest& request)
{
    m_preview.forget();
    RunPointer run = m_services.queue.submit(request);
    m_active.push_back(run);
    connect(run.get(), &Run::finished, this, [this, ended = run.get()] {
        std::erase_if(m_active, [&](const RunPointer& each) { return each.get() == ended; });
        refreshActivity();
    });
    refreshActivity();
    return run;
}

void ToolPanel::refreshActivity()
{
    m_side->setBusy(!m_active.empty());
    m_preview.setHeld(!m_active.empty() || !isVisible());
}

void ToolPanel::refreshFreshness()
{
    using State = LivePreview::State;
    const RunPointer& shown = m_area->run();
    const bool showsPreview = shown && shown->isPreview();
    // A run that is still working belongs to the form as it was, or is the newest preview.
    const bool isOver = shown && shown->isDone();
    const State state = m_tool.preview.is_object() ? m_preview.state() : State::Current;
    if (state == State::Updating)
        m_area->setFreshness({"Updating the preview…", isOver, true});
    else if (state == State::Paused || (showsPreview && m_services.previewer.isPaused()))
        m_area->setFreshness(
            {"The preview is paused until the running job ends.", isOver && state != State::Current});
    else if (state == State::Impossible && showsPreview)
        m_area->setFreshness({"This preview is out of date. Check the form, or press Run.", true});
    else
        m_area->setFreshness({});
}

void ToolPanel::runWith(const Json& values)
{
    setValues(values);
    run();
}

void ToolPanel::runExample(const Preset& example)
{
    Json values = m_tool.formDefaults;
    values.update(example.parameters);
    // An example's outputs get unused names, and `force` must not stay in the form for the user's own.
    values.erase("force");
    runWith(values);
}

void ToolPanel::fill(const Parameter& parameter, const std::filesystem::path& path)
{
    notice().hide();
    m_form->enter(parameter.name, path.string());
    m_unconfirmed[parameter.name] = m_form->values().value(parameter.name, Json());
    storeForm();
    const QString name = fromPath(path.filename());
    const QString clearedExample = notice().isHidden() ? QString() : " " + notice().text();
    if (wouldRunCode())
        warnOfCode(parameter.executes ? "This file" : "This form");
    else if (m_tool.preview.is_null())
        notice().post(Notice::Tone::Info,
                      parameterLabel(parameter) + " is now " + name + "." + clearedExample,
                      {{"Run", [this] { run(); }}});
}

void ToolPanel::openJob(const JobRequest& request, const QString& origin)
{
    setValues(request.parameters);
    m_targets->setTarget(request.target);
    QString text = "The form now holds " + origin + ".";
    for (const std::string& warning : request.warnings)
        text += "\n" + withFieldNames(m_tool, warning, request.parameters);
    if (!warnOfCode("This job"))
        notice().post(Notice::Tone::Info, text, {{"Run", [this] { run(); }}});
}

void ToolPanel::openRun(const RunPointer& run)
{
    const bool isOwn = m_area->remembers(run) && !run->isSaved();
    setValues(run->report().parameters);
    const std::string target = exactCell(run->report().environment.value("target", Json()));
    m_targets->setTarget(target);
    m_area->display(run);
    refreshFreshness();
    if (isOwn) {
        m_unconfirmed = Json::object();
        storeForm();
    } else {
        warnOfCode("Running this again");
    }
}

void ToolPanel::resetForm()
{
    setValues(m_tool.formDefaults);
    if (m_active.empty())
        m_area->clear();
}

void ToolPanel::copyCommand()
{
    if (const auto wanted = request(Json::object(), Checking::Strict)) {
        const QString command = toQt(commandLine(m_tool, *wanted));
        QApplication::clipboard()->setText(command);
        notice().post(Notice::Tone::Success,
                      "Copied: " + (command.size() > 400 ? command.left(400) + "…" : command));
    }
}

void ToolPanel::saveJob()
{
    if (const auto wanted = request(Json::object(), Checking::Strict)) {
        askAndSave(
            notice(),
            {PathQuestion::Kind::SaveFile, "Save job", fileNameFor(toQt(m_tool.name) + " job", "yaml")},
            [tool = m_tool, job = *wanted](const std::filesystem::path& path) {
                writeJobFile(tool, job, path);
            },
            "job", *wanted);
    }
}

void ToolPanel::offerOtherTools(FileKind kind, const std::filesystem::path& path)
{
    m_area->offerOtherTools(kind, path);
}

} // namespace tensorbench::ui
