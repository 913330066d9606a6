// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

#include <functional>

namespace tensorbench::ui {

using Continuation = std::function<void()>;
using ErrorHandler = std::function<void(const QString& message)>;

/// Runs `work` on another thread. Then, if `context` still exists, the GUI thread runs what `work`
/// returned, or `onError` if it threw.
void inBackground(QObject* context, std::function<Continuation()> work, ErrorHandler onError = {});

} // namespace tensorbench::ui
