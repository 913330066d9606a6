// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/application.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "ui/export/report_pdf.h"
#include "ui/main_window.h"
#include "ui/pages/file_opener.h"
#include "ui/runs/comparison.h"

#include <QApplication>
#include <QThreadPool>

#include <clocale>

namespace tensorbench::ui {
namespace {

/// Qt keeps the arguments that it is given, and would take a file's name for one of its options.
class Application {
public:
    Application() { prepareApplication(); }
    ~Application() { QThreadPool::globalInstance()->waitForDone(); }

private:
    std::string m_name = "tensorbench-gui";
    std::array<char*, 2> m_arguments{m_name.data(), nullptr};
    int m_count = 1;
    QApplication m_qt{m_count, m_arguments.data()};
};

} // namespace

void prepareApplication()
{
    // Qt adopts the user's locale, in which C's functions may read and write "0,5".
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setApplicationName("Tensorbench");
    QApplication::setDesktopFileName("tensorbench");
    // The pool's threads mostly wait for the disk, and a slow export must not hold up a drop.
    QThreadPool::globalInstance()->setMaxThreadCount(8);
}

int runWindow(const std::vector<std::filesystem::path>& files)
{
    if (!qEnvironmentVariableIsSet("QT_QPA_PLATFORM") && qEnvironmentVariableIsEmpty("DISPLAY") &&
        qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY"))
        badInput("There is no display to open a window on. The command line needs none: try 'tensorbench "
                 "--help'.");
    const Application application;
    Services services;
    applyAppearance(services.settings.appearance());
    MainWindow window(services);
    window.show();
    if (!files.empty())
        openFiles(window.workspace(), files);
    return QApplication::exec();
}

int renderPdf(const std::filesystem::path& output, const std::vector<std::filesystem::path>& reports,
              PdfTables tables)
{
    const Catalog catalog = Catalog::discover();
    Report report = readOrCompare(catalog, reports);

    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_LOGGING_RULES", "default.warning=false");
    for (const char* name :
         {"QT_QPA_PLATFORMTHEME", "QT_STYLE_OVERRIDE", "QT_SCALE_FACTOR", "QT_FONT_DPI", "DISPLAY"})
        qunsetenv(name);
    const Application application;
    writeFileAtomically(output, reportPdf(catalog, std::move(report), tables));
    return 0;
}

} // namespace tensorbench::ui
