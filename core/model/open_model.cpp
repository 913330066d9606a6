// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/open_model.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/native/device.h"

namespace tensorbench::models {

std::unique_ptr<Model> openModel(const ModelSource& source, const ModelOptions& options)
{
    return suitableEngine(source, options) == Engine::Native ? openNativeModel(source, options)
                                                             : openPythonModel(source, options);
}

double bytesNeeded(const Traits& traits, const ModelOptions& options)
{
    // The Python engine loads the weights on the host, whatever the device.
    const bool onCpu = lowerCase(options.device) == "cpu" || chooseDevice("auto").is_cpu();
    const int copies = onCpu ? options.weightCopies : int{traits.engine == Engine::Python};
    return sizeof(float) * static_cast<double>(copies * traits.parameterCount);
}

void requireRoom(const std::string& name, const Traits& traits, const ModelOptions& options)
{
    requirePositions(name, traits, options);
    const double needed = bytesNeeded(traits, options);
    if (const auto available = static_cast<double>(availableMemoryBytes()); needed > available)
        badInput("{} needs {} in fp32, and {} of memory is free. Use a larger machine, or {}.", name,
                 formatBytes(needed), formatBytes(available),
                 options.use == Use::Training && !options.shallow
                     ? "check a smaller copy with overfit --shallow"
                     : "test a smaller model: give its config with --override num_hidden_layers=2");
}

} // namespace tensorbench::models
