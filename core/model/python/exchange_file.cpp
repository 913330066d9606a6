// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/exchange_file.h"

#include "core/base/errors.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace tensorbench::models {

ExchangeFile::ExchangeFile() : m_file(::memfd_create("tensorbench-tensors", MFD_CLOEXEC))
{
    if (!m_file)
        runFailed("Cannot share memory with Python: {}.", std::strerror(errno));
}

std::string ExchangeFile::path() const
{
    return fmt::format("/proc/{}/fd/{}", ::getpid(), m_file.get());
}

void ExchangeFile::write(const TensorView& tensor)
{
    const std::size_t size = tensor.byteCount();
    if (size == 0)
        return;
    void* memory = ::ftruncate(m_file.get(), static_cast<off_t>(size)) == 0
                       ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, m_file.get(), 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        runFailed("Cannot pass {} to Python: {}.", tensor.path, std::strerror(errno));
    const std::shared_ptr<void> mapping(memory, [size](void* address) { ::munmap(address, size); });
    tensor.readBytes(0, {static_cast<std::byte*>(memory), size});
}

void ExchangeFile::read(std::span<std::byte> out) const
{
    for (std::size_t done = 0; done < out.size();) {
        const ssize_t count =
            ::pread(m_file.get(), out.data() + done, out.size() - done, static_cast<off_t>(done));
        if (count <= 0)
            runFailed("Cannot read a tensor from Python: {}.",
                      count < 0 ? std::strerror(errno) : "it is cut short");
        done += static_cast<std::size_t>(count);
    }
}

} // namespace tensorbench::models
