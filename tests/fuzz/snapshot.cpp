// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/memory/snapshot/explanation.h"

#include <cstdlib>

using namespace tensorbench;
using namespace tensorbench::snapshot;

/// A memory snapshot, explained for each device. The holders at the peak must add up to it.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    try {
        const Recording recording = readRecording({data, size}, "input");
        const Origins origins(recording);
        for (const Device& device : recording.devices) {
            const Explanation explanation(recording, device, origins, 0);
            const Timeline::Level peak = explanation.history().timeline.peak();
            std::int64_t held = 0;
            for (const Holder& holder : explanation.holdersAt(peak.event))
                held += holder.bytes;
            if (held != peak.bytes)
                std::abort();
            explanation.growingHolders();
            explanation.describedTimeline(50);
        }
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
