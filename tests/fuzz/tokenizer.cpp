// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/tokenizer.h"

#include <tensorbench/plugin.h>

using namespace tensorbench;

/// A tokenizer.json, then a zero byte, then a text to encode.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    const std::string_view input(data, size);
    const std::size_t end = std::min(input.find('\0'), size);
    try {
        const Tokenizer tokenizer(input.substr(0, end), "input");
        tokenizer.decode(tokenizer.encode(input.substr(end)));
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
