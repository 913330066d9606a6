// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/sketch_memory.h"

#include "core/base/split_mix.h"
#include "plugins/common/timeline_report.h"

#include <fmt/format.h>

namespace tensorbench {
namespace {

using memory::Timeline;

class MadeUpTraining {
public:
    explicit MadeUpTraining(int blockCount)
    {
        for (int tensor = 0; tensor < layers * tensorsInLayer; ++tensor)
            allocate("weights", tensor, 8);
        while (std::ssize(m_timeline.blocks) < blockCount) {
            std::vector<std::size_t> kept;
            pass("forward", [&](int tensor) { kept.push_back(allocate("activations", tensor, 32)); });
            std::vector<std::size_t> gradients;
            pass("backward", [&](int tensor) {
                gradients.push_back(allocate("gradients", tensor, 8));
                release(kept[tensor]);
            });
            for (const std::size_t block : gradients)
                release(block);
        }
    }

    const Timeline& timeline() const { return m_timeline; }

private:
    static constexpr int layers = 8;
    static constexpr int tensorsInLayer = 6;

    template <typename Work>
    void pass(const std::string& phase, Work work)
    {
        const std::int64_t phaseStart = m_event;
        for (int place = 0; place < layers; ++place) {
            const int layer = phase == "forward" ? place : layers - 1 - place;
            const std::int64_t layerStart = m_event;
            for (int tensor = layer * tensorsInLayer; tensor < (layer + 1) * tensorsInLayer; ++tensor) {
                const std::size_t scratch = allocate("temporaries", tensor, 96);
                work(tensor);
                release(scratch);
            }
            m_timeline.spans.push_back({1, layerStart, m_event, fmt::format("layers.{}", layer)});
        }
        m_timeline.spans.push_back({0, phaseStart, m_event, phase});
    }

    std::size_t allocate(const char* role, int tensor, std::uint64_t mostMebibytes)
    {
        constexpr int wrappers = 30;
        constexpr std::int64_t segment = 256 << 20;
        const std::string layer = fmt::format("layers.{}", tensor / tensorsInLayer);
        Timeline::FrameId frame =
            m_timeline.addFrame(m_timeline.addFrame(Timeline::FrameId::None, "model"), layer);
        for (int depth = 0; depth < wrappers; ++depth)
            frame = m_timeline.addFrame(frame, "wrapper");
        const char* part = tensor % tensorsInLayer < 4 ? "attention" : "<b>mlp";
        const auto bytes = static_cast<std::int64_t>(1 + m_random() % (mostMebibytes << 20));
        m_used += bytes;
        if (m_timeline.reserved.empty() || m_timeline.reserved.back().bytes < m_used)
            m_timeline.reserved.push_back({m_event, (m_used / segment + 1) * segment});
        m_timeline.blocks.push_back({.allocatedAt = m_event++,
                                     .bytes = bytes,
                                     .frame = m_timeline.addFrame(frame, part),
                                     .name = m_timeline.intern(fmt::format("{}.{}.{}", layer, part, tensor)),
                                     .role = m_timeline.intern(role)});
        return m_timeline.blocks.size() - 1;
    }

    void release(std::size_t block)
    {
        m_timeline.blocks[block].freedAt = m_event++;
        m_used -= m_timeline.blocks[block].bytes;
    }

    Timeline m_timeline;
    SplitMix m_random{1};
    std::int64_t m_event = 0;
    std::int64_t m_used = 0;
};

} // namespace

void sketchMemory(const Job& job, int blockCount)
{
    memory::sendTimeline(job, MadeUpTraining(blockCount).timeline(),
                         {.title = "A memory",
                          .framesTitle = "Module",
                          .guides = Json::array({{{"label", "Limit"}, {"y", 1.5 * 0x1p30}}})});
    job.answer("Drew the blocks.");
}

} // namespace tensorbench
