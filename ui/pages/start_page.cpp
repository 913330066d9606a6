// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/start_page.h"

#include "ui/support/icons.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QDir>

namespace tensorbench::ui {

StartPage::StartPage(Services& services) : m_services(services), m_recent(makeColumn(nullptr, 0, 0))
{
    auto* content = new QWidget;
    QVBoxLayout* column = makeColumn(content, 0, 14);
    column->setContentsMargins(28, 20, 28, 20);
    QVBoxLayout* header = makeColumn(nullptr, 0, 2);
    header->addWidget(makeLabel("Tensorbench", "title"));
    header->addWidget(makeParagraph("The questions to ask before you spend GPU hours.", "muted"));
    column->addLayout(header);

    QHBoxLayout* files = makeRow(nullptr, 0, 12);
    files->addWidget(makeDropZone(), 1);
    files->addWidget(makeRecentFiles());
    column->addLayout(files);

    auto* cards = new WrapLayout(12, 245);
    cards->keepColumns();
    for (const Manifest& tool : services.catalog.tools)
        cards->addWidget(makeCard(tool));
    column->addLayout(cards);
    column->addStretch(1);
    makeColumn(this, 0, 0)->addWidget(underNotice(makeScrollArea(content)));

    QStringList problems;
    for (const std::string& problem : services.catalog.problems)
        problems << toQt(problem);
    notice().mirror(Notice::Tone::Warning, problems.join('\n'));
}

QWidget* StartPage::makeDropZone()
{
    QFrame* zone = makeFrame("dropZone");
    zone->setMinimumHeight(200);
    QVBoxLayout* column = makeColumn(zone, 16, 6);
    column->addStretch();
    column->addWidget(new IconLabel("download", 30, &Theme::accent), 0, Qt::AlignHCenter);
    for (QLabel* label :
         {makeParagraph("Drop a file or a folder anywhere", "heading"),
          makeParagraph("A checkpoint, a config, a contraction tree, table shapes, a report or a job.",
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
    if (!tool.examples.empty()) {
        QPushButton* example = makeButton("Run an example", "",
                                          [this, &tool] { emit toolChosen(tool, &tool.examples.front()); });
        example->setIcon(lineIcon("play", &Theme::accent));
        describe(example, "Run an example of " + toQt(tool.title), toQt(tool.examples.front().title));
        buttons->addWidget(example);
    }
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
