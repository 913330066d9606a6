// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/gzip.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/formats/format_limits.h"

#define ZLIB_CONST
#include <zlib.h>

#include <deque>

namespace tensorbench::embedding {
namespace {

/// Small ids in 64 bits, and lengths that repeat, pack far better than weights do.
constexpr std::uint64_t mostGzipRatio = 100;
constexpr std::size_t gzipPieceBytes = limits::mebibyte;

/// Frees each piece once it is copied, so that the content is never held twice.
std::string joinPieces(std::deque<std::string>& pieces, std::uint64_t size)
{
    std::string whole;
    whole.reserve(size);
    for (; !pieces.empty(); pieces.pop_front())
        whole += pieces.front();
    return whole;
}

} // namespace

bool isGzip(std::string_view start)
{
    return start.starts_with("\x1f\x8b\x08");
}

Storage unpackGzip(const Storage& file, const std::string& origin)
{
    z_stream stream{};
    constexpr int gzipWindow = 16 + MAX_WBITS;
    if (inflateInit2(&stream, gzipWindow) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, inflateEnd);
    const std::uint64_t limit =
        std::min(limits::inflatedAllowance + mostGzipRatio * file.bytes.size(), allocatableBytes() / 2);

    std::string_view rest = file.text();
    std::deque<std::string> pieces;
    std::string piece(gzipPieceBytes, '\0');
    for (std::uint64_t size = 0;;) {
        stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
        stream.avail_in = static_cast<uInt>(std::min(rest.size(), gzipPieceBytes));
        stream.next_out = reinterpret_cast<Bytef*>(piece.data());
        stream.avail_out = gzipPieceBytes;
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            badInput("{} is a damaged gzip file: {}. Get it again.", origin,
                     stream.msg != nullptr ? stream.msg : "it ends early, as an unfinished download does");
        rest.remove_prefix(reinterpret_cast<const char*>(stream.next_in) - rest.data());
        if (stream.avail_out < gzipPieceBytes)
            size += pieces.emplace_back(piece.data(), gzipPieceBytes - stream.avail_out).size();
        if (size > limit)
            badInput(
                "{} unpacks past the limit of {}, which is 256 MiB plus {} times its size, or half the free "
                "memory. Unpack it with gunzip first.",
                origin, formatBytes(static_cast<double>(limit)), mostGzipRatio);
        if (status == Z_STREAM_END) {
            // As gunzip does, read on into a further member, and ignore zeros that pad the file.
            if (rest.find_first_not_of('\0') == std::string_view::npos)
                return Storage::ofBytes(joinPieces(pieces, size));
            inflateReset(&stream);
        }
    }
}

} // namespace tensorbench::embedding
