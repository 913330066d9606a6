// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/mapped_file.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace tensorbench {

MappedFile::MappedFile(const std::filesystem::path& path) : m_path(path)
{
    const InputFile file(path);
    m_size = file.size();
    if (m_size == 0)
        return;
    void* address = ::mmap(nullptr, m_size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (address == MAP_FAILED)
        runFailed(
            "{}: cannot be mapped into memory: {}. That takes addresses and no memory: check `ulimit -v`.",
            path.string(), std::strerror(errno));
    m_data = {static_cast<const std::byte*>(address),
              [address, size = m_size](const std::byte*) { ::munmap(address, size); }};
}

} // namespace tensorbench
