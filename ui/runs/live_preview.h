// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/previewer.h"

#include <functional>

namespace tensorbench::ui {

/// Keeps one form's preview up to date.
class LivePreview : public QObject {
    Q_OBJECT

public:
    enum class State { Current, Updating, Paused, Impossible };
    /// Gives the preview of the form as it is, if it has one.
    using Source = std::function<std::optional<JobRequest>()>;

    LivePreview(Previewer& previewer, Source source);

    State state() const;
    /// The form has changed. The preview follows once the user stops typing.
    void update();
    /// The form needs no preview until it changes again.
    void forget();
    /// No preview starts while it is held.
    void setHeld(bool isHeld);

signals:
    void stateChanged();
    /// The run is over, or is slow and has something to show.
    void ready(const tensorbench::ui::RunPointer& run);

private:
    void start();
    void noteChange();

    Previewer& m_previewer;
    Source m_source;
    QTimer m_delay;
    RunPointer m_run;
    State m_state = State::Current; ///< Never Paused, which follows from the rest.
    bool m_isHeld = false;
    bool m_isShown = false;
};

} // namespace tensorbench::ui
