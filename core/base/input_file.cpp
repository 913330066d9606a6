// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/input_file.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace tensorbench {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : m_path(path), m_file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))
{
    struct stat status{};
    if (!m_file && errno == ENOENT)
        badInput("{}: there is no such file. Check the path.", path.string());
    if (!m_file || ::fstat(m_file.get(), &status) != 0)
        badInput("{}: cannot be read: {}.", path.string(), std::strerror(errno));
    if (S_ISDIR(status.st_mode))
        badInput("{}: this is a folder, where a file is needed.", path.string());
    if (!S_ISREG(status.st_mode))
        badInput("{}: this is a pipe or a device. Save its content to a file and name that.", path.string());
    m_size = static_cast<std::size_t>(status.st_size);
}

std::string InputFile::read(std::size_t mostBytes) const
{
    std::string bytes(std::min(m_size, mostBytes), '\0');
    for (std::size_t done = 0; done < bytes.size();) {
        const auto count =
            ::pread(m_file.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(done));
        if (count == 0)
            badInput("{} was cut short while it was open. Open it again once it is whole.", m_path.string());
        if (count < 0 && errno != EINTR)
            badInput("{}: cannot be read: {}.", m_path.string(), std::strerror(errno));
        done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    return bytes;
}

bool hasUtf16Mark(std::string_view bytes)
{
    return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string decodeText(std::string_view bytes, const std::string& origin)
{
    std::string text(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    if (hasUtf16Mark(bytes)) {
        text.resize(bytes.size() / 2 * 3);
        char* in = const_cast<char*>(bytes.data());
        char* out = text.data();
        std::size_t inLeft = bytes.size();
        std::size_t outLeft = text.size();
        const iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
        ::iconv(converter, &in, &inLeft, &out, &outLeft);
        ::iconv_close(converter);
        text.resize(text.size() - outLeft);
        if (inLeft > 0)
            badInput("{} is not valid UTF-16 on line {}. Save it as UTF-8.", origin,
                     1 + std::ranges::count(text, '\n'));
    }
    if (text.find('\r') == std::string::npos)
        return text;
    return replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n");
}

std::string readTextFile(const std::filesystem::path& path)
{
    return decodeText(InputFile(path).read(), path);
}

std::optional<std::filesystem::path> findFileIn(const std::filesystem::path& folder, const std::string& name)
{
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::is_regular_file(folder / name, error))
        return folder / name;
    for (fs::directory_iterator entry(folder / ".", error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const fs::path found = entry->path().filename();
        if (std::error_code ignored; lowerCase(found.string()) == name && entry->is_regular_file(ignored))
            return folder / found;
    }
    return std::nullopt;
}

} // namespace tensorbench
