// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/recording.h"

namespace tensorbench::snapshot {

inline constexpr std::string_view backwardLabel = "the backward pass";

/// What a stack shows that the program was doing.
enum class Activity : std::uint8_t {
    Other,
    Weights, ///< Building, loading or moving a model.
    Forward,
    Backward,
    Optimizer,
    Sharding ///< FSDP's buffers, which may be weights or gradients.
};

/// What one stack says about the blocks that it allocates.
struct Origin {
    Activity activity = Activity::Other;
    bool createsOptimizerState = false;
    bool isWorkspace = false; ///< cuBLAS's.
    /// The line to which the memory is charged: the user's own innermost frame, where there is one.
    std::string holder{};
    std::string file{}; ///< The full path of that frame.
    std::string operatorName{};
    std::vector<std::string_view> path{}; ///< The frames worth showing, outermost first.
    std::int64_t outermostForwardLine = 0;
};

/// The Origin of each of a recording's stacks.
class Origins {
public:
    explicit Origins(const Recording& recording);
    Origins(const Origins&) = delete;
    Origins& operator=(const Origins&) = delete;

    const Origin& operator[](StackId stack) const { return m_origins[static_cast<std::size_t>(stack)]; }
    std::size_t size() const { return m_origins.size(); }

private:
    std::vector<std::string> m_labels; ///< Of the frames. Paths point into them.
    std::vector<Origin> m_origins;
};

} // namespace tensorbench::snapshot
