// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/input_file.h"

#include <iostream>
#include <span>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size);

/// Runs a fuzz target on each file. The last name that it prints is the one that failed.
int main(int count, char** arguments)
try {
    for (const char* file : std::span(arguments, count).subspan(1)) {
        std::cout << file << '\n' << std::flush;
        const std::string content = tensorbench::InputFile(file).read();
        const std::vector<char> exact(content.begin(), content.end()); // So that ASan sees one byte too many.
        LLVMFuzzerTestOneInput(exact.data(), exact.size());
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
