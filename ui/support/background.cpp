// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/background.h"

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>

namespace tensorbench::ui {

void inBackground(QObject* context, std::function<Continuation()> work, ErrorHandler onError)
{
    QThreadPool::globalInstance()->start(
        [guard = QPointer(context), work = std::move(work), onError = std::move(onError)] {
            Continuation next;
            try {
                next = work();
            } catch (const std::exception& error) {
                if (onError)
                    next = [onError, message = QString::fromUtf8(error.what())] { onError(message); };
            }
            QObject* application = QCoreApplication::instance();
            if (!next || !application)
                return;
            QMetaObject::invokeMethod(application, [guard, next = std::move(next)] {
                if (guard)
                    next();
            });
        });
}

} // namespace tensorbench::ui
