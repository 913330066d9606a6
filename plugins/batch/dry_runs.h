// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model.h"

#include <map>
#include <memory>

namespace tensorbench::memory {

/// Traces any recipe. The engine's part is traced once, by Python if the native engine lacks it.
class DryRuns {
public:
    /// `openInPython` may be empty, and may throw BadInput. Such recipes are then unfit.
    DryRuns(models::Model& model, std::function<std::unique_ptr<models::Model>()> openInPython);

    /// A DryRun.
    Trace operator()(const Settings& settings, std::int64_t batch, const Target& target);
    /// Applies the rest of the recipe to a trace of tracedSettings(), unless the script has done so itself.
    Trace completed(Trace trace, Settings settings, const Target& target) const;
    /// Why some recipes could not be traced. Empty if all could.
    const std::string& pythonFault() const { return m_pythonFault; }

private:
    models::Model& engineFor(const Settings& settings);

    models::Model& m_model;
    std::function<std::unique_ptr<models::Model>()> m_openInPython;
    std::unique_ptr<models::Model> m_inPython;
    std::string m_pythonFault;
    std::map<std::tuple<Settings, std::int64_t, double>, Trace> m_recent;
};

} // namespace tensorbench::memory
