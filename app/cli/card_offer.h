// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

namespace tensorbench::cli {

/// Saves the card that `doctor --gpu` measured in the user's cards file. This happens here and not in the
/// job, so that a card on a remote target is saved on the machine that plans for it.
class CardOffer {
public:
    /// Without `isRequested`, it asks on a terminal. With it, this throws BadInput for a file that is faulty
    /// or cannot be written, so that no run is wasted.
    explicit CardOffer(bool isRequested);

    /// Throws BadInput if the card was to be saved, and the file does not allow it.
    void operator()(const Report& report) const;

private:
    bool m_isRequested;
};

} // namespace tensorbench::cli
