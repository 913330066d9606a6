// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/atomic_output.h"
#include "core/formats/checkpoints/checkpoint_writer.h"

namespace tensorbench {

/// Writes a zip archive as torch.save does: uncompressed, with data aligned for mapping, and with no dates.
/// libzip can do neither the alignment nor data that arrives piece by piece.
class ZipWriter {
public:
    explicit ZipWriter(const std::filesystem::path& path) : m_file(path) {}

    /// `produce` gives its sink exactly `size` bytes.
    void add(const std::string& name, std::uint64_t size,
             const std::function<void(const ByteSink&)>& produce);
    void add(const std::string& name, std::string_view content);
    void commit();

private:
    AtomicFile m_file;
    std::string m_directory;
    std::uint64_t m_entries = 0;
};

} // namespace tensorbench
