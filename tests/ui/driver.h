// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/temporary_folder.h"
#include "ui/charts/chart_view.h"
#include "ui/main_window.h"
#include "ui/pages/tool_panel.h"
#include "ui/pages/workspace.h"

#include <QTest>

namespace tensorbench::ui {

/// Works the real window as a user would, in a home of its own. What cannot be done throws.
class Driver {
public:
    Driver();

    /// Closes the window, and opens another as the next start would.
    void reopen();
    MainWindow& window() const { return *m_window; }
    Services& services() const { return *m_services; }
    Page& page() const { return m_window->workspace().currentPage(); }
    ToolPanel& showSketch() const;
    /// Runs it with these values, to its end.
    void runSketch(const Json& values) const;
    /// The report on view. An empty one where there is none.
    const Report& report() const;
    std::filesystem::path file(const std::string& name) const { return m_home.path() / name; }
    std::filesystem::path write(const std::string& name, std::string_view content) const;

    template <typename Widget>
    Widget& find(const QString& objectName = {}) const
    {
        return findWhere<Widget>(
            [&](const Widget& widget) { return objectName.isEmpty() || widget.objectName() == objectName; });
    }
    ChartView& chart(const std::string& kind) const;
    /// By its text or its accessible name.
    void click(const QString& name) const;
    void type(const QString& parameter, const QString& text) const;
    void drop(const std::vector<std::filesystem::path>& paths, QWidget* target = nullptr) const;
    void answerFileDialog(const std::filesystem::path& path) const;
    /// Answers the file dialog, and waits for the file to be saved.
    void saveAs(const std::filesystem::path& path) const;
    void waitUntil(const std::function<bool()>& condition) const;
    void waitForJobs() const;
    /// Whether a label in view has this in its text.
    bool shows(const QString& text) const;

private:
    QWidget& findVisible(const std::function<bool(QWidget*)>& matches) const;

    template <typename Widget, typename Test>
    Widget& findWhere(Test test) const
    {
        return static_cast<Widget&>(findVisible([&](QWidget* widget) {
            const auto* candidate = dynamic_cast<Widget*>(widget);
            return candidate && test(*candidate);
        }));
    }

    TemporaryFolder m_home;
    std::unique_ptr<Services> m_services;
    std::unique_ptr<MainWindow> m_window;
};

void triggerAction(QWidget& owner, const QString& text);
/// The rows of Sketch's table `curve`.
std::size_t curveLength(const Report& report);
std::string safetensorsOf(const Json& tensors, const std::string& data);
/// A checkpoint of one float32 tensor.
std::string safetensorsOfZeros(const std::string& name, std::size_t count);

/// Runs all the suites, or the tests of one that the command line names. Returns the number of failures.
int runSuites(std::initializer_list<QObject*> suites, int count, char** arguments);

} // namespace tensorbench::ui
