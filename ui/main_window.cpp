// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/main_window.h"

#include "core/base/installation.h"
#include "core/job/targets.h"
#include "ui/pages/file_opener.h"
#include "ui/pages/job_bar.h"
#include "ui/pages/manual.h"
#include "ui/pages/tool_panel.h"
#include "ui/pages/workspace.h"
#include "ui/support/strings.h"

#include <QActionGroup>
#include <QApplication>
#include <QDir>
#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>

namespace tensorbench::ui {
namespace {

constexpr auto keysHelp =
    R"(Ctrl+1 to Ctrl+9 turn to a page. Ctrl+R, or Enter in a field, runs the form. Ctrl+. cancels the job.
In a field with suggestions, Down lists them. In a number, Up and Down step it, and Page Up and Page Down double and halve it.
In a plot, drag or Ctrl+wheel to zoom, and Shift+drag to pan; or use + − and the arrows. Esc resets.
In a flame graph, the arrows move, Enter zooms in and Backspace zooms out.
Ctrl+C copies a plot as a picture, or a table's selected rows. The Menu key offers more.
In the history, Shift+arrows select runs to compare, F2 renames and Delete deletes.)";

constexpr auto targetsHelp =
    R"(Name other machines in %1, and each panel offers them under "Run on". The manual's page on remote runs describes the file.)";

std::vector<std::filesystem::path> localFiles(const QMimeData& data)
{
    std::vector<std::filesystem::path> paths;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile())
            paths.push_back(toPath(QDir::cleanPath(url.toLocalFile())));
    }
    return paths;
}

/// A drop that counted as a move would have the file manager delete the file.
bool acceptAsCopy(QDropEvent& event)
{
    event.setDropAction(Qt::CopyAction);
    event.setAccepted(event.dropAction() == Qt::CopyAction && !localFiles(*event.mimeData()).empty());
    return event.isAccepted();
}

/// The title bar and the borders are unknown until the window is shown, so this leaves room for large ones.
void fitOnScreen(QWidget& window)
{
    constexpr QMargins frame(4, 40, 4, 8);
    const QRect room = window.screen()->availableGeometry().marginsRemoved(frame);
    window.setMinimumSize(QSize(940, 560).boundedTo(room.size()));
    // A maximised window keeps this place where no window manager maximises it, and returns to it later.
    QRect place = window.geometry();
    if (room.contains(place))
        return;
    const Qt::WindowStates state = window.windowState();
    window.setWindowState(Qt::WindowNoState);
    place.setSize(place.size().boundedTo(room.size()));
    if (!window.testAttribute(Qt::WA_Moved))
        place.moveCenter(room.center());
    place.moveLeft(std::clamp(place.left(), room.left(), room.right() + 1 - place.width()));
    place.moveTop(std::clamp(place.top(), room.top(), room.bottom() + 1 - place.height()));
    window.setGeometry(place);
    window.setWindowState(state);
}

const Parameter* pathParameterAround(QWidget* widget)
{
    while (widget && !qobject_cast<Field*>(widget))
        widget = widget->parentWidget();
    const Parameter* parameter = widget ? &static_cast<Field*>(widget)->parameter() : nullptr;
    return parameter && parameter->type == ParameterType::Path && !parameter->isOutput ? parameter : nullptr;
}

} // namespace

MainWindow::MainWindow(Services& services)
    : m_services(services),
      m_workspace(new Workspace(services)),
      m_jobBar(new JobBar(services)),
      m_dropVeil(makeFrame("dropVeil"))
{
    setWindowTitle("Tensorbench");
    setWindowIcon(QIcon(fromPath(resourcesFolder() / "icons" / "tensorbench.png")));
    setAcceptDrops(true);
    setCentralWidget(new QWidget);
    QVBoxLayout* column = makeColumn(centralWidget(), 0, 0);
    column->addWidget(m_workspace, 1);
    column->addWidget(m_jobBar);
    m_dropVeil->setParent(centralWidget());
    m_dropVeil->setAttribute(Qt::WA_TransparentForMouseEvents);
    m_dropVeil->hide();

    addFileMenu();
    addRunMenu();
    addViewMenu();
    addHelpMenu();
    if (!restoreGeometry(services.settings.layout("window")))
        resize(1360, 860);
    fitOnScreen(*this);
    setFocus();

    connect(&services.queue, &JobQueue::savingFailed, this, [this](const QString& message) {
        m_workspace->currentPage().notice().post(Notice::Tone::Warning, message);
    });
    // Without a mouse there are no tooltips, so the help follows the focus too.
    // The focus also moves while this window is being destroyed, when only the bar is still whole.
    connect(qApp, &QApplication::focusChanged, m_jobBar, [bar = m_jobBar](QWidget*, const QWidget* focused) {
        if (bar->isActiveWindow())
            bar->setHint(focused ? focused->accessibleDescription() : QString());
    });
}

void MainWindow::addCommand(QMenu* menu, const QString& title, const QList<QKeySequence>& keys,
                            const std::function<bool()>& applies, const std::function<void()>& perform)
{
    QAction* action = menu->addAction(title, this, [=] {
        if (applies())
            perform();
    });
    action->setShortcuts(keys);
    connect(menu, &QMenu::aboutToShow, action, [=] { action->setEnabled(applies()); });
    connect(menu, &QMenu::aboutToHide, action, [=] { action->setEnabled(true); });
}

void MainWindow::addFileMenu()
{
    using Format = ResultView::Format;
    QMenu* menu = menuBar()->addMenu("&File");
    menu->addAction("&Open a file…", QKeySequence::Open, this,
                    [this] { m_workspace->browse(PathQuestion::Kind::OpenFile); });
    menu->addAction("Open a &folder…", QKeySequence("Ctrl+Shift+O"), this,
                    [this] { m_workspace->browse(PathQuestion::Kind::Folder); });
    QMenu* recent = menu->addMenu("Open &recent");
    connect(menu, &QMenu::aboutToShow, recent, [this, recent] {
        recent->clear();
        for (const QString& file : m_services.settings.recentFiles())
            recent->addAction(withoutMnemonic(file), this,
                              [this, file] { openFiles(*m_workspace, {toPath(file)}); });
        recent->setEnabled(!recent->isEmpty());
    });
    menu->addSeparator();
    const auto addExport = [&](const QString& title, const char* keys, Format format) {
        const auto result = [this] { return m_workspace->currentPage().shownResult(); };
        addCommand(
            menu, title, {QKeySequence(keys)}, [=] { return result() && result()->canExport(); },
            [=] { result()->exportAs(format); });
    };
    addExport("Export &PDF…", "Ctrl+P", Format::Pdf);
    addExport("Export PDF with full &tables…", "Ctrl+Shift+P", Format::FullPdf);
    addExport("Export &CSV…", "Ctrl+Shift+E", Format::Csv);
    addExport("&Save the report…", "Ctrl+Shift+S", Format::Report);
    menu->addSeparator();
    menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close);
}

void MainWindow::addRunMenu()
{
    QMenu* menu = menuBar()->addMenu("&Run");
    const auto panel = [this] { return m_workspace->currentPanel(); };
    const auto hasPanel = [=] { return panel() != nullptr; };
    const auto isBusy = [this] { return m_services.queue.current() != nullptr; };
    addCommand(menu, "&Run", {QKeySequence("Ctrl+R"), QKeySequence("Ctrl+Return")}, hasPanel,
               [=] { panel()->run(); });
    addCommand(menu, "&Cancel the job", {QKeySequence("Ctrl+.")}, isBusy,
               [this] { m_services.queue.cancel(m_services.queue.current()); });
    addCommand(menu, "Cancel &all jobs", {}, isBusy, [this] { m_services.queue.cancelAll(); });
    menu->addSeparator();
    addCommand(menu, "Copy as co&mmand", {QKeySequence("Ctrl+Shift+C")}, hasPanel,
               [=] { panel()->copyCommand(); });
    addCommand(menu, "Save &job…", {QKeySequence::Save}, hasPanel, [=] { panel()->saveJob(); });
    addCommand(menu, "Reset the &form", {}, hasPanel, [=] { panel()->resetForm(); });
    menu->addSeparator();
    menu->addAction("Remote &targets", this, [this] {
        m_workspace->currentPage().notice().post(Notice::Tone::Info,
                                                 QString(targetsHelp).arg(fromPath(targetsFile())));
    });
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu("&View");
    const QStringList titles = m_workspace->pageTitles();
    for (int index = 0; index < titles.size(); ++index) {
        const QKeySequence keys(index < 9 ? QString("Ctrl+%1").arg(index + 1) : QString());
        menu->addAction(withoutMnemonic(titles[index]), keys, this,
                        [this, index] { m_workspace->showPage(index); });
    }
    menu->addSeparator();
    auto* themes = new QActionGroup(menu);
    for (const auto& choice :
         {std::pair("&System theme", Appearance::System), std::pair("&Light theme", Appearance::Light),
          std::pair("&Dark theme", Appearance::Dark)}) {
        QAction* action = menu->addAction(choice.first, this, [this, appearance = choice.second] {
            m_services.settings.setAppearance(appearance);
            applyAppearance(appearance);
        });
        action->setCheckable(true);
        action->setChecked(choice.second == m_services.settings.appearance());
        themes->addAction(action);
    }
    menu->addSeparator();
    menu->addAction("&Reset the layout", m_workspace, &Workspace::resetLayout);
}

void MainWindow::addHelpMenu()
{
    QMenu* menu = menuBar()->addMenu("&Help");
    const auto tell = [this](const QString& text) {
        m_workspace->currentPage().notice().post(Notice::Tone::Info, text);
    };
    menu->addAction("&Manual", QKeySequence::HelpContents, this, [this] {
        const ToolPanel* panel = m_workspace->currentPanel();
        showManual(*this, panel ? toQt(panel->tool().name) : QString());
    });
    menu->addAction("&Keys and mouse", QKeySequence("Ctrl+/"), this, [=] { tell(keysHelp); });
    menu->addAction("&About Tensorbench", this, [=] {
        tell(QString("Tensorbench %1, on Qt %2 and QCustomPlot. Free software under the GNU General Public "
                     "License, version 3 or later.")
                 .arg(toQt(programVersion()), qVersion()));
    });
}

bool MainWindow::event(QEvent* event)
{
    if (event->type() != QEvent::StatusTip)
        return QMainWindow::event(event);
    m_jobBar->setHint(static_cast<QStatusTipEvent*>(event)->tip());
    return true;
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (!acceptAsCopy(*event))
        return;
    m_dropVeil->setGeometry(m_workspace->geometry().adjusted(4, 4, -4, -4));
    m_dropVeil->raise();
    m_dropVeil->show();
}

void MainWindow::dragMoveEvent(QDragMoveEvent* event)
{
    acceptAsCopy(*event);
}

void MainWindow::dragLeaveEvent(QDragLeaveEvent*)
{
    m_dropVeil->hide();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    m_dropVeil->hide();
    if (!acceptAsCopy(*event))
        return;
    openFiles(*m_workspace, localFiles(*event->mimeData()),
              pathParameterAround(childAt(event->position().toPoint())));
}

void MainWindow::closeEvent(QCloseEvent*)
{
    m_services.queue.cancelAll();
    m_services.settings.setLayout("window", saveGeometry());
    m_workspace->saveLayout();
}

} // namespace tensorbench::ui
