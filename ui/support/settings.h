// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/theme.h"

#include <tensorbench/plugin.h>

#include <QSettings>

namespace tensorbench::ui {

/// What the window remembers, in window.ini in the user's configuration folder.
class Settings {
public:
    Settings();

    Appearance appearance() const;
    void setAppearance(Appearance appearance);
    QString page() const;
    void setPage(const QString& name);
    /// A window's geometry or a splitter's state, as Qt saves it.
    QByteArray layout(const QString& name) const;
    void setLayout(const QString& name, const QByteArray& state);
    /// The values that differ from the tool's defaults, as typed.
    Json form(const std::string& tool) const;
    void setForm(const std::string& tool, const Json& values);
    /// The newest first.
    QStringList recentFiles() const;
    void addRecentFile(const QString& path);

private:
    QSettings m_file;
};

} // namespace tensorbench::ui
