// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/recorded_requests.h"

#include "core/base/file_kind.h"
#include "core/base/text.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

namespace tensorbench {
namespace {

using namespace std::string_view_literals;

constexpr unsigned sniffedRequestBytes = 64 << 10;

/// A name is followed by a quotation mark in JSON, and by an opcode that memoizes it in a pickle.
bool hasNameEndingIn(std::string_view start, const std::string& ending)
{
    return std::ranges::any_of(
        "\"qr\x94"sv, [&](char next) { return start.find(ending + next) != std::string_view::npos; });
}

/// Whether the pickle holds a tuple, or a list of tuples, that starts with two tensors of integers.
bool startsWithIntegerPair(std::string_view start)
{
    const std::size_t firstTensor = start.find("ctorch._utils\n");
    const std::size_t protocol = start.rfind("\x80\x02", firstTensor);
    if (firstTensor == std::string_view::npos || protocol == std::string_view::npos ||
        start.find_first_not_of("(]q\0\1"sv, protocol + 2) != firstTensor)
        return false;
    // Each tensor names its storage in a tuple, which ends in TUPLE, BINPUT with its number, and BINPERSID.
    int storages = 0;
    std::size_t end = firstTensor;
    for (; storages < 2 && end + 4 <= start.size(); ++end)
        storages += start.substr(end, 2) == "tq" && start[end + 3] == 'Q' ? 1 : 0;
    const std::string_view pair = start.substr(firstTensor, end - firstTensor);
    const std::string otherTypes = replaceAll(replaceAll(pair, "LongStorage", ""), "IntStorage", "");
    return storages == 2 && otherTypes.find("Storage") == std::string::npos;
}

} // namespace

bool startsAsRequests(std::string_view start)
{
    if (!isCheckpointFormat(sniffFormat(start)))
        return false;
    // Safetensors gives every tensor a key of this name.
    const std::string names = replaceAll(lowerCase(start), "data_offsets", "");
    const auto has = [&](const char* ending) { return hasNameEndingIn(names, ending); };
    const bool hasBags = (has("indices") || has("values")) && (has("offsets") || has("lengths"));
    return (hasBags && !has("weight")) || startsWithIntegerPair(start);
}

bool looksLikeRequests(const std::filesystem::path& path)
{
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
        return false;
    // zlib passes a file through that is not packed.
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
    std::string start(sniffedRequestBytes, '\0');
    start.resize(file ? std::max(gzread(file.get(), start.data(), sniffedRequestBytes), 0) : 0);
    return startsAsRequests(start);
}

} // namespace tensorbench
