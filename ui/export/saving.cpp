// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/saving.h"

#include "ui/support/strings.h"

#include <QDesktopServices>
#include <QRegularExpression>
#include <QUrl>

namespace tensorbench::ui {

void askAndSave(Notice& outcome, const PathQuestion& question,
                const std::function<void(const std::filesystem::path&)>& write)
{
    askForPath(&outcome, question, [&outcome, write](const std::filesystem::path& path) {
        const QString name = fromPath(path);
        outcome.post(Notice::Tone::Info, "Saving " + name + "…");
        const auto announce = [&outcome, name] {
            outcome.post(Notice::Tone::Success, "Saved " + name,
                         {{"Open", [name] { QDesktopServices::openUrl(QUrl::fromLocalFile(name)); }}});
        };
        inBackground(
            &outcome,
            [=] {
                write(path);
                return Continuation(announce);
            },
            outcome.errorHandler());
    });
}

QString fileNameFor(const QString& title, const QString& suffix)
{
    static const QRegularExpression gaps(R"(\W+)", QRegularExpression::UseUnicodePropertiesOption);
    const QString name = title.toLower().split(gaps, Qt::SkipEmptyParts).join('-').left(60);
    return (name.isEmpty() ? "result" : name) + (suffix.isEmpty() ? "" : "." + suffix);
}

} // namespace tensorbench::ui
