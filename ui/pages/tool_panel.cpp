// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/tool_panel.h"

#include "core/base/atomic_output.h"
#include "core/base/installation.h"
#include "core/job/dependencies.h"
#include "core/job/job_files.h"
#include "core/report/cells.h"
#include "ui/export/saving.h"
#include "ui/pages/routing.h"
#include "ui/pages/target_chooser.h"
#include "ui/runs/wording.h"
#include "ui/support/background.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>
#include <QMenu>
#include <QStackedWidget>

namespace tensorbench::ui {
namespace {

/// "grown", or else "grown-2", "grown-3" and so on.
std::string unusedPath(const std::filesystem::path& wanted)
{
    std::filesystem::path path = wanted;
    std::error_code ignored;
    for (int number = 2; std::filesystem::exists(path, ignored); ++number)
        path.replace_filename(wanted.stem().string() + "-" + std::to_string(number) +
                              wanted.extension().string());
    return path;
}

} // namespace

ToolPanel::ToolPanel(Services& services, const Manifest& tool)
    : m_services(services),
      m_tool(tool),
      m_form(new ParameterForm(tool)),
      m_targets(new TargetChooser(notice())),
      m_backButton(makeButton("Back to the last run", "link", [this] { openRun(earlierRun()); })),
      m_offers(makeFrame("footer")),
      m_stack(new QStackedWidget),
      m_result(new ResultView(services.catalog, notice()))
{
    m_result->addButton(m_backButton);
    m_stack->addWidget(makeInvitation());
    m_stack->addWidget(m_result);
    auto* main = new QWidget;
    QVBoxLayout* column = makeColumn(main, 0, 0);
    QHBoxLayout* offers = makeRow(m_offers, 0, 8);
    offers->setContentsMargins(20, 7, 20, 7);
    column->addWidget(m_stack, 1);
    column->addWidget(m_offers);
    m_offers->hide();
    split(makeFormColumn(), main);

    m_previewDelay.setSingleShot(true);
    m_previewDelay.setInterval(200);
    connect(&m_previewDelay, &QTimer::timeout, this, &ToolPanel::preview);
    connect(m_form, &ParameterForm::edited, this, &ToolPanel::noteEdit);
    connect(m_form, &ParameterForm::submitted, this, [this] { run(); });
    connect(m_result, &ResultView::rerunRequested, this, &ToolPanel::rerun);
    const Json stored = services.settings.form(tool.name);
    m_form->setValues(stored.empty() ? tool.formDefaults : stored);
    if (!stored.empty())
        m_previewDelay.start();
    refreshButtons();
}

QWidget* ToolPanel::makeFormColumn()
{
    QFrame* side = makeFrame("column");
    QVBoxLayout* column = makeColumn(side, 0, 0);
    QVBoxLayout* header = makeColumn(nullptr, 0, 2);
    header->setContentsMargins(16, 12, 14, 8);
    QHBoxLayout* title = makeRow(nullptr, 0, 0);
    title->addWidget(new ElidedLabel(toQt(m_tool.title), "heading"), 1);
    if (!m_tool.examples.empty()) {
        QPushButton* examples = makeButton("Examples", "link", {});
        examples->setMenu(new QMenu(examples));
        for (const Preset& example : m_tool.examples)
            examples->menu()->addAction(withoutMnemonic(toQt(example.title)), this,
                                        [this, &example] { runExample(example); });
        title->addWidget(examples);
    }
    header->addLayout(title);
    header->addWidget(makeParagraph(toQt(m_tool.question), "muted"));
    m_formScroll = makeScrollArea(m_form);
    m_formScroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    column->addLayout(header);
    column->addWidget(m_formScroll, 1);
    column->addWidget(makeFooter());
    return side;
}

QWidget* ToolPanel::makeFooter()
{
    QFrame* footer = makeFrame("footer");
    QVBoxLayout* column = makeColumn(footer, 0, 7);
    column->setContentsMargins(16, 10, 14, 6);
    column->addWidget(m_targets);

    m_runButton = makeButton("Run", "primary", [this] { run(); });
    m_runButton->setToolTip("Ctrl+R");
    m_cancelButton =
        makeButton("Cancel", "", [this] { m_services.queue.cancel(RunPointer(m_active.front())); });
    QHBoxLayout* buttons = makeRow(nullptr, 0, 6);
    buttons->addWidget(m_runButton, 1);
    buttons->addWidget(m_cancelButton);
    column->addLayout(buttons);

    auto* actions = new WrapLayout(6, 120);
    for (const Preset& action : m_tool.actions)
        actions->addWidget(makeButton(toQt(action.title), "", [this, &action] { run(action.parameters); }));
    for (const Preset& next : m_tool.followUps) {
        m_followUpButtons.push_back(makeButton(toQt(next.title), "", [this, &next] { followUp(next); }));
        actions->addWidget(m_followUpButtons.back());
    }
    column->addLayout(actions);

    QHBoxLayout* links = makeRow(nullptr, 0, 0);
    links->addWidget(makeButton("Copy as command", "link", [this] { copyCommand(); }));
    links->addStretch();
    links->addWidget(makeButton("Save job", "link", [this] { saveJob(); }));
    links->addStretch();
    links->addWidget(makeButton("Reset", "link", [this] { resetForm(); }));
    column->addLayout(links);
    return footer;
}

QWidget* ToolPanel::makeInvitation()
{
    QVBoxLayout* examples = makeColumn(nullptr, 0, 6);
    if (!m_tool.examples.empty()) {
        examples->addSpacing(6);
        examples->addWidget(makeLabel("Or try an example", "small"), 0, Qt::AlignHCenter);
    }
    for (const Preset& example : m_tool.examples) {
        QPushButton* button = makeButton(toQt(example.title), "", [this, &example] { runExample(example); });
        button->setIcon(lineIcon("play", &Theme::accent));
        examples->addWidget(button, 0, Qt::AlignHCenter);
    }
    const QString hint = m_tool.dropHint.empty() ? "Fill in the form, and press Run." : toQt(m_tool.dropHint);
    return makeEmptyState(m_tool.icon, hint, toQt(m_tool.description).simplified(), examples);
}

ResultView* ToolPanel::shownResult() const
{
    return m_stack->currentWidget() == m_result ? m_result : nullptr;
}

void ToolPanel::showEvent(QShowEvent*)
{
    m_targets->reload();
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
            if (resolved[parameter.name] == m_tool.formDefaults.value(parameter.name, Json()) &&
                whyUnused(m_tool, parameter, resolved))
                resolved[parameter.name] = parameter.defaultValue;
        }
        return JobRequest{m_tool.name, withAbsolutePaths(m_tool, resolved, toPath(QDir::currentPath())),
                          m_targets->target()};
    } catch (const BadParameter& problem) {
        if (checking == Checking::WhileTyping && !values.contains(problem.parameter()))
            return std::nullopt;
        Field* field = m_form->showProblem(problem);
        if (!field) {
            notice().post(Notice::Tone::Error, problem.what());
        } else if (checking == Checking::Strict) {
            field->setFocus();
            QTimer::singleShot(0, field, [this, field] { m_formScroll->ensureWidgetVisible(field); });
        }
    }
    return std::nullopt;
}

void ToolPanel::setValues(const Json& values)
{
    m_form->setValues(values);
    m_unconfirmed = m_form->values();
    storeForm();
    m_previewDelay.stop();
    m_preview.reset();
    m_offers->hide();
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

void ToolPanel::noteEdit()
{
    storeForm();
    m_preview.reset();
    m_previewDelay.start();
}

void ToolPanel::preview()
{
    const bool hasPreview = m_tool.preview.is_object();
    auto wanted = request(hasPreview ? m_tool.preview : Json::object(), Checking::WhileTyping);
    if (!wanted || !hasPreview || !wanted->target.empty() || executesUserCode(m_tool, wanted->parameters))
        return;
    // The preview's own values, such as `plan`, must not cause warnings about the user's.
    wanted->parameters = withoutUnusedParameters(m_tool, wanted->parameters);
    m_preview = m_services.previewer.request(*wanted);
    connect(m_preview.get(), &Run::finished, this, [this, run = m_preview.get()] {
        if (run == m_preview.get() && run->report().status != Status::Cancelled && m_active.empty())
            display(m_preview);
    });
}

void ToolPanel::run(const Json& extra)
{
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
    if (m_active.size() == 1)
        return display(run);
    // A run that waits behind another of this panel is shown when its turn comes.
    const auto turn = std::make_shared<QMetaObject::Connection>();
    *turn = connect(run.get(), &Run::changed, this, [this, turn, waiting = std::weak_ptr(run)] {
        const RunPointer started = waiting.lock();
        disconnect(*turn);
        if (started == m_services.queue.current())
            display(started);
    });
}

RunPointer ToolPanel::submit(const JobRequest& request)
{
    m_previewDelay.stop();
    m_preview.reset();
    RunPointer run = m_services.queue.submit(request);
    m_active.push_back(run);
    connect(run.get(), &Run::finished, this, [this, ended = run.get()] {
        std::erase_if(m_active, [&](const RunPointer& each) { return each.get() == ended; });
        if (ended == m_result->run().get())
            noteEnd(ended->report());
        refreshButtons();
    });
    refreshButtons();
    return run;
}

void ToolPanel::noteEnd(const Report& report)
{
    m_form->suggestRows(report);
    if (!m_result->run()->isPreview() &&
        (report.status == Status::Ok || report.status == Status::CheckFailed))
        m_lastResult = m_result->run();
    if (homeTool(m_services.catalog, FileKind::Checkpoint) == &m_tool) {
        const Json path =
            report.parameters.value(parametersOpening(m_tool, FileKind::Checkpoint).front()->name, Json());
        offerOtherTools(FileKind::Checkpoint, report.status == Status::Ok ? exactCell(path) : "");
    }
}

void ToolPanel::rerun(const Json& changes)
{
    // Looking into a row must neither write the outputs again nor run a saved report's code.
    JobRequest again = m_result->run()->request();
    again.parameters.update(changes);
    for (const Parameter& parameter : m_tool.parameters) {
        if (parameter.isOutput)
            again.parameters.erase(parameter.name);
    }
    try {
        again.parameters = withoutUnusedParameters(m_tool, resolveParameters(m_tool, again.parameters));
    } catch (const BadParameter& problem) {
        return notice().post(Notice::Tone::Error, problem.what());
    }
    if (executesUserCode(m_tool, again.parameters)) {
        setValues(again.parameters);
        warnOfCode("Looking into this row");
        return;
    }
    const RunPointer run = submit(again);
    connect(run.get(), &Run::finished, this, [this, ended = std::weak_ptr(run)] {
        if (ended.lock()->report().status == Status::Cancelled)
            return;
        display(ended.lock());
        m_result->revealNewChart();
    });
}

void ToolPanel::followUp(const Preset& followUp)
{
    const RunPointer result = m_result->run();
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
    const auto work = [this, tool = m_tool, values, target,
                       report = result->sharedReport()]() -> Continuation {
        const std::string text = reportToJson(*report);
        const std::filesystem::path file =
            userDataFolder() / "scratch" /
            ("report-" + std::to_string(std::hash<std::string>()(text)) + ".json");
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

void ToolPanel::runWith(const Json& values)
{
    setValues(values);
    run();
}

void ToolPanel::runExample(const Preset& example)
{
    Json kept = m_tool.formDefaults;
    Json once = Json::object();
    for (const auto& [name, value] : example.parameters.items()) {
        const Parameter* parameter = m_tool.findParameter(name);
        if (parameter && parameter->isOutput && value.is_string())
            once[name] = unusedPath(value.get<std::string>());
        else
            (name == "force" ? once : kept)[name] = value;
    }
    setValues(kept);
    run(once);
}

void ToolPanel::display(const RunPointer& run)
{
    if (!run->isPreview())
        m_lastRun = run;
    m_result->display(run);
    m_stack->setCurrentWidget(m_result);
    if (run->isDone())
        noteEnd(run->report());
    refreshButtons();
}

RunPointer ToolPanel::earlierRun() const
{
    const RunPointer& shown = m_result->run();
    if (shown && shown->isPreview())
        return m_lastRun;
    return shown && shown->isDone() && shown != m_lastResult ? m_lastResult : nullptr;
}

void ToolPanel::refreshButtons()
{
    m_runButton->setText(m_active.empty() ? "Run" : "Queue another");
    m_cancelButton->setVisible(!m_active.empty());
    const RunPointer earlier = earlierRun();
    m_backButton->setText(earlier == m_lastRun ? "Back to the last run" : "Back to the last result");
    m_backButton->setVisible(earlier != nullptr);
    const bool hasResult =
        shownResult() && m_result->canExport() && !m_result->run()->report().tables.empty();
    for (QPushButton* button : m_followUpButtons)
        button->setEnabled(hasResult);
}

bool ToolPanel::warnOfCode(const QString& subject)
{
    const Json values = m_form->values();
    QStringList code;
    for (const Parameter& parameter : m_tool.parameters) {
        if (parameter.executes && isSet(values, parameter.name)) {
            const Json& value = values.at(parameter.name);
            code << parameterLabel(parameter) + ": " + (value == true ? "on" : toQt(exactCell(value)));
            m_form->reveal(parameter.name);
        }
    }
    if (!code.isEmpty()) {
        notice().post(Notice::Tone::Warning,
                      subject + " would run code with your permissions. Run it only if you trust it.\n" +
                          code.join('\n'),
                      {{"Run it", [this] { run(); }}, {"Not now", {}}});
    }
    return !code.isEmpty();
}

void ToolPanel::fill(const Parameter& parameter, const std::filesystem::path& path)
{
    notice().hide();
    m_form->enter(parameter.name, path.string());
    m_unconfirmed[parameter.name] = m_form->values().value(parameter.name, Json());
    storeForm();
    const QString name = fromPath(path.filename());
    if (wouldRunCode())
        warnOfCode(parameter.executes ? "This file" : "This form");
    else if (m_tool.preview.is_null())
        notice().post(Notice::Tone::Info, parameterLabel(parameter) + " is now " + name + ".",
                      {{"Run", [this] { run(); }}});
}

void ToolPanel::openJob(const JobRequest& request, const QString& origin)
{
    setValues(request.parameters);
    m_targets->setTarget(request.target);
    QString text = "The form now holds " + origin + ".";
    for (const std::string& warning : request.warnings)
        text += "\n" + toQt(warning);
    if (!warnOfCode("This job"))
        notice().post(Notice::Tone::Info, text, {{"Run", [this] { run(); }}});
}

void ToolPanel::openRun(const RunPointer& run)
{
    const bool isOwn = run == m_lastRun || run == m_lastResult;
    setValues(run->report().parameters);
    const std::string target = exactCell(run->report().environment.value("target", Json()));
    m_targets->setTarget(target);
    display(run);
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
        m_stack->setCurrentIndex(0);
    refreshButtons();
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
    std::vector<const Manifest*> others = toolsOpening(m_services.catalog, kind);
    std::erase(others, &m_tool);
    clearLayout(m_offers->layout());
    m_offers->layout()->addWidget(new ElidedLabel("Use " + fromPath(path.filename()) + " in", "muted"));
    for (const Manifest* other : others) {
        QPushButton* button = makeButton(
            toQt(other->title), "", [this, other, kind, path] { emit otherToolChosen(*other, kind, path); });
        button->setIcon(lineIcon(other->icon, &Theme::accent));
        button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
        describe(button, "Use it in " + toQt(other->title), toQt(other->question));
        m_offers->layout()->addWidget(button);
    }
    m_offers->layout()->addItem(new QSpacerItem(0, 0, QSizePolicy::Expanding));
    m_offers->setVisible(!others.empty() && !path.empty());
}

} // namespace tensorbench::ui
