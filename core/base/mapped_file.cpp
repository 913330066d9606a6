// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/mapped_file.h"

#include "core/base/descriptor.h"
#include "core/base/errors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

namespace tensorbench {

MappedFile::MappedFile(const std::filesystem::path& path) : m_path(path)
{
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file && errno == ENOENT)
        badInput("{}: there is no such file. Check the path.", path.string());
    if (!file || ::fstat(file.get(), &status) != 0)
        badInput("{}: cannot be read: {}.", path.string(), std::strerror(errno));
    if (S_ISDIR(status.st_mode))
        badInput("{}: this is a folder, where a file is needed.", path.string());
    if (!S_ISREG(status.st_mode))
        badInput("{}: this is a pipe or a device. Save its content to a file and name that.", path.string());

    m_size = static_cast<std::size_t>(status.st_size);
    if (m_size == 0)
        return;
    void* address = ::mmap(nullptr, m_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (address == MAP_FAILED)
        runFailed("{}: cannot be mapped into memory: {}.", path.string(), std::strerror(errno));
    m_data = {static_cast<const std::byte*>(address),
              [address, size = m_size](const std::byte*) { ::munmap(address, size); }};
}

} // namespace tensorbench
