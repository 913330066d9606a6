// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/settings.h"

#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "ui/support/strings.h"

#include <algorithm>

namespace tensorbench::ui {
namespace {

constexpr std::array appearanceNames{"system", "light", "dark"};

} // namespace

Settings::Settings() : m_file(fromPath(userConfigFolder() / "window.ini"), QSettings::IniFormat) {}

Appearance Settings::appearance() const
{
    const auto name = std::ranges::find(appearanceNames, m_file.value("window/theme").toString());
    return name == appearanceNames.end() ? Appearance::System
                                         : static_cast<Appearance>(name - appearanceNames.begin());
}

void Settings::setAppearance(Appearance appearance)
{
    m_file.setValue("window/theme", appearanceNames[static_cast<std::size_t>(appearance)]);
}

QString Settings::page() const
{
    return m_file.value("window/page").toString();
}

void Settings::setPage(const QString& name)
{
    m_file.setValue("window/page", name);
}

QByteArray Settings::layout(const QString& name) const
{
    return QByteArray::fromBase64(m_file.value("layout/" + name).toString().toLatin1());
}

void Settings::setLayout(const QString& name, const QByteArray& state)
{
    m_file.setValue("layout/" + name, QString(state.toBase64()));
}

Json Settings::form(const std::string& tool) const
{
    const std::string text = m_file.value("forms/" + toQt(tool)).toString().toStdString();
    const Json values = parseJson(text).value_or(nullptr);
    return values.is_object() ? values : Json::object();
}

void Settings::setForm(const std::string& tool, const Json& values)
{
    m_file.setValue("forms/" + toQt(tool), toQt(jsonText(values)));
}

QStringList Settings::recentFiles() const
{
    return m_file.value("files/recent").toStringList();
}

void Settings::addRecentFile(const QString& path)
{
    constexpr qsizetype mostKept = 10;
    QStringList files = recentFiles();
    files.removeAll(path);
    files.prepend(path);
    m_file.setValue("files/recent", files.mid(0, mostKept));
}

} // namespace tensorbench::ui
