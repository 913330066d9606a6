// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/workspace.h"

#include "core/base/errors.h"
#include "core/report/cells.h"
#include "ui/pages/file_opener.h"
#include "ui/pages/history_page.h"
#include "ui/pages/routing.h"
#include "ui/pages/start_page.h"
#include "ui/pages/tool_panel.h"
#include "ui/runs/field_names.h"
#include "ui/runs/offers.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"

#include <QListWidget>
#include <QSplitter>
#include <QStackedWidget>

namespace tensorbench::ui {

Workspace::Workspace(Services& services)
    : m_services(services),
      m_sidebar(new QListWidget),
      m_stack(new QStackedWidget),
      m_pages(services.catalog.tools.size() + 2)
{
    const auto add = [&](const QString& title, std::string_view icon, const QString& help) {
        auto* item = new QListWidgetItem(lineIcon(icon), title, m_sidebar);
        item->setSizeHint({0, 36});
        item->setToolTip(plainToolTip(help));
    };
    add("Start", "home", "Open a file, or try an example");
    for (const Manifest& tool : services.catalog.tools)
        add(toQt(tool.title), tool.icon, toQt(tool.question));
    add("History", "clock", "Reopen and compare earlier runs");
    setRole(m_sidebar, "sidebar");
    m_sidebar->setAccessibleName("Pages");
    m_sidebar->setIconSize({18, 18});
    m_sidebar->setFixedWidth(160);
    m_sidebar->setFocusPolicy(Qt::TabFocus);
    m_sidebar->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

    QHBoxLayout* row = makeRow(this, 0, 0);
    row->addWidget(m_sidebar);
    row->addWidget(m_stack, 1);
    int remembered = m_sidebar->count() - 1;
    while (remembered > 0 && pageName(remembered) != services.settings.page())
        --remembered;
    showPage(remembered);
    connect(m_sidebar, &QListWidget::currentRowChanged, this, &Workspace::showPage);
}

QStringList Workspace::pageTitles() const
{
    QStringList titles;
    for (int index = 0; index < m_sidebar->count(); ++index)
        titles << m_sidebar->item(index)->text();
    return titles;
}

QString Workspace::pageName(int index) const
{
    if (index == 0)
        return "start";
    return index + 1 == std::ssize(m_pages) ? "history"
                                            : "tool-" + toQt(m_services.catalog.tools[index - 1].name);
}

void Workspace::showPage(int index)
{
    Page*& page = m_pages.at(index);
    if (!page) {
        page = makePage(index);
        if (page->splitter())
            page->splitter()->restoreState(m_services.settings.layout(pageName(index)));
        m_stack->addWidget(page);
    }
    m_stack->setCurrentWidget(page);
    const QSignalBlocker quiet(m_sidebar);
    m_sidebar->setCurrentRow(index);
    emit pageChanged();
}

ToolPanel& Workspace::showTool(const Manifest& tool)
{
    showPage(static_cast<int>(&tool - m_services.catalog.tools.data()) + 1);
    return *currentPanel();
}

HistoryPage& Workspace::showHistory()
{
    showPage(m_sidebar->count() - 1);
    return static_cast<HistoryPage&>(currentPage());
}

Page& Workspace::currentPage() const
{
    return *static_cast<Page*>(m_stack->currentWidget());
}

ToolPanel* Workspace::currentPanel() const
{
    return qobject_cast<ToolPanel*>(m_stack->currentWidget());
}

Page* Workspace::makePage(int index)
{
    if (index == 0)
        return makeStartPage();
    return index + 1 == std::ssize(m_pages) ? makeHistoryPage()
                                            : makeToolPanel(m_services.catalog.tools[index - 1]);
}

void Workspace::followOffer(const Offer& offer, const Report& origin)
{
    const std::string& name = offer.tool.empty() ? origin.tool : offer.tool;
    const Manifest* tool = m_services.catalog.find(name);
    try {
        if (!tool)
            badInput("There is no tool '{:.200}' here.", name);
        const Json values = checkedOffer(*tool, offer.parameters);
        showTool(*tool).openOffered(values, exactCell(origin.environment.value("target", Json())));
    } catch (const BadInput& fault) {
        const QString text = offerRefusal(fault);
        currentPage().notice().post(Notice::Tone::Error,
                                    tool ? withFieldNames(*tool, text.toStdString()) : text);
    }
}

Page* Workspace::makeStartPage()
{
    auto* page = new StartPage(m_services);
    connect(page, &StartPage::browseRequested, this, &Workspace::browse);
    connect(page, &StartPage::fileChosen, this,
            [this](const std::filesystem::path& path) { openFiles(*this, {path}); });
    connect(page, &StartPage::toolChosen, this, [this](const Manifest& tool, const Preset* example) {
        ToolPanel& panel = showTool(tool);
        if (example)
            panel.runExample(*example);
    });
    return page;
}

Page* Workspace::makeToolPanel(const Manifest& tool)
{
    auto* panel = new ToolPanel(m_services, tool);
    connect(panel, &ToolPanel::otherToolChosen, this,
            [this](const Manifest& other, FileKind kind, const std::filesystem::path& path) {
                showTool(other).fill(*parametersOpening(other, kind).front(), path);
            });
    connect(panel, &ToolPanel::toolOffered, this, &Workspace::followOffer);
    return panel;
}

Page* Workspace::makeHistoryPage()
{
    auto* page = new HistoryPage(m_services);
    connect(page, &HistoryPage::reopenRequested, this, [this](const RunPointer& run, bool runAgain) {
        ToolPanel& panel = showTool(m_services.catalog.require(run->report().tool));
        panel.openRun(run);
        if (runAgain)
            panel.run();
    });
    connect(page, &HistoryPage::offerChosen, this, [this](const RunPointer& run, const Offer& offer) {
        const Manifest* own = m_services.catalog.find(run->report().tool);
        if (!offer.tool.empty() || !own)
            return followOffer(offer, run->report());
        ToolPanel& panel = showTool(*own);
        panel.openRun(run);
        panel.take(offer);
    });
    return page;
}

void Workspace::browse(PathQuestion::Kind kind)
{
    askForPath(this, {kind, "Open"}, [this](const std::filesystem::path& path) { openFiles(*this, {path}); });
}

void Workspace::saveLayout()
{
    m_services.settings.setPage(pageName(m_sidebar->currentRow()));
    for (int index = 0; index < std::ssize(m_pages); ++index) {
        if (m_pages[index] && m_pages[index]->splitter())
            m_services.settings.setLayout(pageName(index), m_pages[index]->splitter()->saveState());
    }
}

void Workspace::resetLayout()
{
    for (int index = 0; index < std::ssize(m_pages); ++index) {
        m_services.settings.setLayout(pageName(index), {});
        if (m_pages[index])
            m_pages[index]->restoreSplit();
    }
}

} // namespace tensorbench::ui
