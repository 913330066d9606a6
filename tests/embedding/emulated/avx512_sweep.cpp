// SPDX-License-Identifier: GPL-3.0-or-later

// Runs in Bochs, from firmware.S, without an operating system or a C library.

#include "tests/embedding/update_sweep.h"
#include "tests/embedding/width_sweep.h"

namespace {

void print(const char* text)
{
    for (; *text != 0; ++text)
        asm volatile("outb %0, $0xE9" : : "a"(*text));
}

void print(int number)
{
    if (number >= 10)
        print(number / 10);
    print(std::array{static_cast<char>('0' + number % 10), '\0'}.data());
}

} // namespace

extern "C" void* memcpy(void* target, const void* source, std::size_t bytes) noexcept
{
    void* next = target;
    asm volatile("rep movsb" : "+D"(next), "+S"(source), "+c"(bytes) : : "memory");
    return target;
}

extern "C" void* memset(void* target, int value, std::size_t bytes) noexcept
{
    void* next = target;
    asm volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(value) : "memory");
    return target;
}

extern "C" void start()
{
    using namespace tensorbench::embedding;
    auto* const endOfMemory = reinterpret_cast<std::uint8_t*>(8 << 20);
    if (const auto wrong = firstWrongKernel(InstructionSet::Avx512, endOfMemory)) {
        print("wrong: type ");
        print(static_cast<int>(wrong->format.type));
        print(", width ");
        print(wrong->dim);
    } else if (const int width = firstWrongUpdate(InstructionSet::Avx512, endOfMemory)) {
        print("wrong update: width ");
        print(width);
    } else {
        print("all kernels are right");
    }
    print("\n");
}
