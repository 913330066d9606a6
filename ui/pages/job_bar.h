// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/pages/services.h"
#include "ui/support/notice.h"

class QProgressBar;

namespace tensorbench::ui {

/// The foot of the window: the running job with its time left, the queue, and help while all is idle.
class JobBar : public QFrame {
public:
    explicit JobBar(Services& services);

    void setHint(const QString& text);

private:
    void refresh();
    void askAboutLongWork(const RunPointer& run);
    void listWaitingJobs();

    Services& m_services;
    QString m_hint;
    std::weak_ptr<Run> m_asked;
    QTimer m_ticker;
    Notice* m_question;
    QLabel* m_title;
    QProgressBar* m_progress;
    QLabel* m_message;
    QLabel* m_time;
    QPushButton* m_waiting;
    QPushButton* m_cancel;
};

} // namespace tensorbench::ui
