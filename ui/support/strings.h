// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QString>

#include <filesystem>
#include <string_view>

namespace tensorbench::ui {

inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline QString fromPath(const std::filesystem::path& path)
{
    return toQt(path.native());
}

inline std::filesystem::path toPath(const QString& text)
{
    return text.toStdString();
}

/// For a label, which lays out all of its text at once. A file may bring text of any length.
inline QString boundedText(const QString& text, qsizetype longest = 20'000)
{
    return text.size() <= longest ? text : text.left(longest / 2) + "…" + text.right(longest / 2);
}

/// Qt takes a tooltip for markup if it looks like any. This one shows as written, and wraps.
inline QString plainToolTip(const QString& text)
{
    constexpr qsizetype longest = 2000;
    constexpr qsizetype longestUnwrapped = 160;
    if (text.isEmpty())
        return {};
    const bool wraps = text.size() > (text.contains('\n') ? longestUnwrapped : longestUnwrapped / 2);
    return QString("<p style='white-space:%1'>%2</p>")
        .arg(wraps ? "pre-wrap" : "pre", text.left(longest).toHtmlEscaped());
}

/// Keeps a button or a menu from taking "&" for the mark of a shortcut.
inline QString withoutMnemonic(QString text)
{
    return text.replace('&', "&&");
}

} // namespace tensorbench::ui
