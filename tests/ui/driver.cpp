// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/driver.h"

#include "core/base/atomic_output.h"
#include "core/base/installation.h"
#include "ui/application.h"
#include "ui/support/strings.h"

#include <QAction>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>

namespace tensorbench::ui {

Driver::Driver()
{
    qputenv("XDG_DATA_HOME", file("data").c_str());
    qputenv("XDG_CONFIG_HOME", file("config").c_str());
    qputenv("TENSORBENCH_PLUGIN_PATH", (programFolder() / ".." / "test-plugins-ui").c_str());
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    prepareApplication();
    applyAppearance(Appearance::Light);
    reopen();
}

void Driver::reopen()
{
    if (m_window)
        m_window->close();
    m_window.reset();
    m_services.reset();
    m_services = std::make_unique<Services>();
    m_window = std::make_unique<MainWindow>(*m_services);
    m_window->resize(1280, 720);
    m_window->show();
    m_window->activateWindow();
    if (!QTest::qWaitForWindowExposed(m_window.get()))
        throw std::runtime_error("The window did not appear.");
}

ToolPanel& Driver::showSketch() const
{
    return m_window->workspace().showTool(m_services->catalog.require("sketch"));
}

void Driver::runSketch(const Json& values) const
{
    showSketch().runWith(values);
    waitForJobs();
}

const Report& Driver::report() const
{
    static const Report none;
    return page().shownResult() ? page().shownResult()->run()->report() : none;
}

std::filesystem::path Driver::write(const std::string& name, std::string_view content) const
{
    writeFileAtomically(file(name), content);
    return file(name);
}

QWidget& Driver::findVisible(const std::function<bool(QWidget*)>& matches) const
{
    QWidget* found = nullptr;
    waitUntil([&] {
        for (QWidget* widget : m_window->findChildren<QWidget*>()) {
            if (!found && widget->isVisible() && matches(widget))
                found = widget;
        }
        return found != nullptr;
    });
    return *found;
}

ChartView& Driver::chart(const std::string& kind) const
{
    auto& view = findWhere<ChartView>([&](const ChartView& each) { return each.chart().kind == kind; });
    view.catchUp();
    QApplication::processEvents();
    return view;
}

void Driver::click(const QString& name) const
{
    auto& button = findWhere<QPushButton>([&](const QPushButton& each) {
        return each.isEnabled() && (each.text() == name || each.accessibleName() == name);
    });
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    QTest::mouseClick(&button, Qt::LeftButton);
}

void Driver::type(const QString& parameter, const QString& text) const
{
    auto& edit = find<QLineEdit>(parameter);
    edit.selectAll();
    QTest::keyClicks(&edit, text);
}

void Driver::drop(const std::vector<std::filesystem::path>& paths, QWidget* target) const
{
    // The offscreen platform ignores QDrag, so the events go to the window as the platform would send them.
    QList<QUrl> urls;
    for (const std::filesystem::path& path : paths)
        urls << QUrl::fromLocalFile(fromPath(path));
    QMimeData data;
    data.setUrls(urls);
    QApplication::processEvents();
    const QPoint place =
        target ? target->mapTo(m_window.get(), target->rect().center()) : m_window->rect().center();
    const Qt::DropActions offered = Qt::CopyAction | Qt::MoveAction;
    QDragEnterEvent enter(place, offered, &data, Qt::LeftButton, Qt::NoModifier);
    QDragMoveEvent move(place, offered, &data, Qt::LeftButton, Qt::NoModifier);
    QDropEvent release(place, offered, &data, Qt::LeftButton, Qt::NoModifier);
    for (QDropEvent* event : std::initializer_list<QDropEvent*>{&enter, &move, &release}) {
        QApplication::sendEvent(m_window->windowHandle(), event);
        if (!event->isAccepted() || event->dropAction() != Qt::CopyAction)
            throw std::runtime_error("The drop was not taken as a copy.");
    }
}

void Driver::answerFileDialog(const std::filesystem::path& path) const
{
    auto& dialog = find<QFileDialog>();
    dialog.findChild<QLineEdit*>("fileNameEdit")->setText(fromPath(path));
    static_cast<QDialog&>(dialog).accept();
}

void Driver::saveAs(const std::filesystem::path& path) const
{
    answerFileDialog(path);
    waitUntil([&] { return shows("Saved " + fromPath(path)); });
}

void Driver::waitUntil(const std::function<bool()>& condition) const
{
    constexpr int patienceMs = 30'000;
    if (!QTest::qWaitFor(condition, patienceMs))
        throw std::runtime_error("Waited in vain. The notice says: " + page().notice().text().toStdString());
}

void Driver::waitForJobs() const
{
    waitUntil([&] { return !m_services->queue.current(); });
}

bool Driver::shows(const QString& text) const
{
    return std::ranges::any_of(m_window->findChildren<QLabel*>(), [&](const QLabel* label) {
        return label->isVisible() && label->text().contains(text);
    });
}

void triggerAction(QWidget& owner, const QString& text)
{
    const QList<QAction*> actions = owner.actions();
    (*std::ranges::find(actions, text, &QAction::text))->trigger();
}

std::size_t curveLength(const Report& report)
{
    return report.findTable("curve") ? report.findTable("curve")->rows.size() : 0;
}

std::string safetensorsOf(const Json& tensors, const std::string& data)
{
    const std::string header = tensors.dump();
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(header).append(data);
}

std::string safetensorsOfZeros(const std::string& name, std::size_t count)
{
    const Json entry{{"dtype", "F32"}, {"shape", {count}}, {"data_offsets", {0, 4 * count}}};
    return safetensorsOf({{name, entry}}, std::string(4 * count, '\0'));
}

int runSuites(std::initializer_list<QObject*> suites, int count, char** arguments)
{
    const auto hasTest = [&](const QObject* suite) {
        return suite->metaObject()->indexOfSlot(QByteArray(arguments[1]).append("()")) >= 0;
    };
    if (count > 1) {
        // Qt Test reports a name that no suite has.
        const auto* const found = std::ranges::find_if(suites, hasTest);
        return QTest::qExec(*(found == suites.end() ? suites.begin() : found), count, arguments);
    }
    int failures = 0;
    for (QObject* suite : suites)
        failures += QTest::qExec(suite, count, arguments);
    return failures;
}

} // namespace tensorbench::ui
