// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <functional>

namespace tensorbench {

/// What work that starts other processes needs from the job that runs it.
struct RunContext {
    /// Receives what those processes print.
    std::function<void(const std::string&)> log = [](const std::string&) {};
    /// Receives what belongs among the report's warnings.
    std::function<void(const std::string&)> warn = [](const std::string&) {};
    std::function<bool()> stopRequested = [] { return false; };
    /// The interpreter that the user chose: a program, or a virtual environment's folder.
    std::optional<std::string> python{};

    void throwIfStopped() const
    {
        if (stopRequested())
            throw Cancelled();
    }
};

/// A model's Python code raised an exception. The message holds the traceback. The model can still be used.
class ModelError : public BadInput {
public:
    ModelError(const std::string& message, std::string summary)
        : BadInput(message), m_summary(std::move(summary))
    {
    }
    /// The exception in one line: "KeyError: 'seq'".
    const std::string& summary() const { return m_summary; }

private:
    std::string m_summary;
};

} // namespace tensorbench
