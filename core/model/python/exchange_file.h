// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"
#include "core/formats/tensor_view.h"

namespace tensorbench::models {

/// Carries one tensor at a time to or from Python. It lives in memory and has no name, so a killed
/// job leaves nothing behind.
class ExchangeFile {
public:
    ExchangeFile();

    /// How another process of the same user opens it.
    std::string path() const;
    void write(const TensorView& tensor);
    void read(std::span<std::byte> out) const;

private:
    Descriptor m_file;
};

} // namespace tensorbench::models
