// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/start_page.h"

#include "ui/runs/wording.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QCompleter>
#include <QDir>

#include <span>

namespace tensorbench::ui {

StartPage::StartPage(Services& services) : m_services(services), m_recent(makeColumn(nullptr, 0, 0))
{
    auto* content = new QWidget;
    QVBoxLayout* column = makeColumn(content, 0, 12);
    column->setContentsMargins(28, 14, 28, 14);
    QVBoxLayout* header = makeColumn(nullptr, 0, 2);
    header->addWidget(makeLabel("Tensorbench", "title"));
    header->addWidget(makeParagraph("The questions to ask before you spend GPU hours.", "muted"));
    column->addLayout(header);

    std::span<const Manifest> tools = services.catalog.tools;
    if (!tools.empty() && !tools.front().parameters.empty() && tools.front().parameters.front().positional) {
        column->addWidget(makeFirstAction(tools.front()));
        tools = tools.subspan(1);
    }

    QHBoxLayout* files = makeRow(nullptr, 0, 12);
    files->addWidget(makeDropZone(), 1);
    files->addWidget(makeRecentFiles());
    column->addLayout(files);

    auto* cards = new WrapLayout(12, 245);
    cards->keepColumns();
    for (const Manifest& tool : tools)
        cards->addWidget(makeCard(tool));
    column->addLayout(cards);
    column->addStretch(1);
    makeColumn(this, 0, 0)->addWidget(underNotice(makeScrollArea(content)));

    QStringList problems;
    for (const std::string& problem : services.catalog.problems)
        problems << toQt(problem);
    notice().mirror(Notice::Tone::Warning, problems.join('\n'));
}

QWidget* StartPage::makeFirstAction(const Manifest& tool)
{
    const Parameter& parameter = tool.parameters.front();
    auto* input = new QLineEdit;
    input->setObjectName("firstInput");
    input->setAcceptDrops(false);
    input->setPlaceholderText(toQt(parameter.help).simplified());
    describe(input, parameterLabel(parameter), input->placeholderText());
    QStringList suggestions;
    for (const std::string& text : parameter.suggestions)
        suggestions << toQt(text);
    input->setCompleter(new QCompleter(suggestions, input));
    input->completer()->setCaseSensitivity(Qt::CaseInsensitive);
    input->completer()->setFilterMode(Qt::MatchContains);
    const auto start = [this, &tool, &parameter, input] {
        const Preset typed{.parameters = {{parameter.name, input->text().trimmed().toStdString()}}};
        emit toolChosen(tool, input->text().trimmed().isEmpty() ? nullptr : &typed);
    };
    connect(input, &QLineEdit::returnPressed, this, start);

    QFrame* card = makeFrame("card");
    QVBoxLayout* column = makeColumn(card, 14, 10);
    QHBoxLayout* header = makeRow(nullptr, 0, 9);
    header->addWidget(new IconLabel(tool.icon, 24, &Theme::accent));
    header->addWidget(new ElidedLabel(toQt(tool.question), "heading"), 1);
    column->addLayout(header);
    QHBoxLayout* row = makeRow(nullptr, 0, 8);
    row->addWidget(input, 1);
    QPushButton* run = makeButton(toQt(tool.title), "primary", start);
    run->setMinimumWidth(96);
    describe(run, toQt(tool.title), toQt(tool.description).simplified());
    row->addWidget(run);
    addExampleButton(tool, *row);
    column->addLayout(row);
    return card;
}

void StartPage::addExampleButton(const Manifest& tool, QBoxLayout& row)
{
    if (tool.examples.empty())
        return;
    QPushButton* example =
        makeButton("Run an example", "", [this, &tool] { emit toolChosen(tool, &tool.examples.front()); });
    example->setIcon(lineIcon("play", &Theme::accent));
    describe(example, "Run an example of " + toQt(tool.title), toQt(tool.examples.front().title));
    row.addWidget(example);
}

QWidget* StartPage::makeDropZone()
{
    QFrame* zone = makeFrame("dropZone");
    zone->setMinimumHeight(150);
    QVBoxLayout* column = makeColumn(zone, 16, 6);
    column->addStretch();
    column->addWidget(new IconLabel("download", 30, &Theme::accent), 0, Qt::AlignHCenter);
    for (QLabel* label : {makeParagraph("Drop a file or a folder anywhere", "heading"),
                          makeParagraph("A checkpoint, a config, a memory snapshot, a contraction tree, "
                                        "table shapes, a report or a job.",
                                        "muted")}) {
        label->setAlignment(Qt::AlignCenter);
        column->addWidget(label);
    }
    QHBoxLayout* buttons = makeRow(nullptr, 0, 8);
    buttons->addStretch();
    buttons->addWidget(
        makeButton("Open a file…", "", [this] { emit browseRequested(PathQuestion::Kind::OpenFile); }));
    buttons->addWidget(
        makeButton("Open a folder…", "", [this] { emit browseRequested(PathQuestion::Kind::Folder); }));
    buttons->addStretch();
    column->addSpacing(4);
    column->addLayout(buttons);
    column->addStretch();
    return zone;
}

QWidget* StartPage::makeRecentFiles()
{
    QFrame* card = makeFrame("card");
    card->setFixedWidth(254);
    QVBoxLayout* column = makeColumn(card, 14, 6);
    column->addWidget(makeLabel("Recent files", "strong"));
    column->addLayout(m_recent);
    column->addStretch();
    return card;
}

QWidget* StartPage::makeCard(const Manifest& tool)
{
    QFrame* card = makeFrame("card");
    QVBoxLayout* column = makeColumn(card, 14, 7);
    QHBoxLayout* header = makeRow(nullptr, 0, 9);
    header->addWidget(new IconLabel(tool.icon, 24, &Theme::accent));
    header->addWidget(new ElidedLabel(toQt(tool.title), "heading"), 1);
    column->addLayout(header);
    column->addWidget(makeParagraph(toQt(tool.question), "muted"));
    column->addStretch();

    QHBoxLayout* buttons = makeRow(nullptr, 0, 6);
    addExampleButton(tool, *buttons);
    buttons->addStretch();
    QPushButton* open = makeButton("Open", "link", [this, &tool] { emit toolChosen(tool, nullptr); });
    describe(open, "Open " + toQt(tool.title), toQt(tool.description).simplified());
    buttons->addWidget(open);
    column->addSpacing(3);
    column->addLayout(buttons);
    return card;
}

void StartPage::showEvent(QShowEvent*)
{
    constexpr qsizetype mostShown = 5;
    clearLayout(m_recent);
    const QStringList files = m_services.settings.recentFiles().mid(0, mostShown);
    for (const QString& file : files) {
        const QString name =
            fontMetrics().elidedText(QDir::cleanPath(file).section('/', -2), Qt::ElideLeft, 190);
        QPushButton* button = makeButton(name, "link", [this, file] { emit fileChosen(toPath(file)); });
        button->setIcon(lineIcon("file"));
        describe(button, name, file);
        m_recent->addWidget(button);
    }
    if (files.isEmpty())
        m_recent->addWidget(makeParagraph("What you open will be listed here.", "muted"));
}

} // namespace tensorbench::ui
