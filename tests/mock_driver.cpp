// SPDX-License-Identifier: GPL-3.0-or-later
// A libcuda.so.1 that only describes cards. mock_driver.py builds it, and sets the variables that it reads.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

int mockNumber(const char* variable)
{
    const char* const value = std::getenv(variable);
    return value ? static_cast<int>(std::strtol(value, nullptr, 10)) : 0;
}

/// "86 NVIDIA A10", for the card at this place in CUDA_VISIBLE_DEVICES. Null past the last one.
const char* mockCard(int index)
{
    long card = index;
    if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        for (int place = 0; place <= index; ++place) {
            char* end = nullptr;
            card = std::strtol(visible, &end, 10);
            if (end == visible)
                return nullptr;
            visible = *end == ',' ? end + 1 : end;
        }
    }
    char variable[40];
    std::snprintf(variable, sizeof variable, "MOCK_CUDA_CARD_%ld", card);
    return std::getenv(variable);
}

} // namespace

extern "C" {

int cuInit(unsigned /*flags*/)
{
    const int status = mockNumber("MOCK_CUDA_STATUS");
    return status != 0 || mockCard(0) ? status : 100;
}

int cuDriverGetVersion(int* version)
{
    *version = mockNumber("MOCK_CUDA_VERSION");
    return 0;
}

int cuGetErrorString(int status, const char** text)
{
    *text = status == 803 ? "system has unsupported display driver / cuda driver combination" : "mock error";
    return 0;
}

int cuDeviceGetCount(int* count)
{
    for (*count = 0; mockCard(*count);)
        ++*count;
    return 0;
}

int cuDeviceGet(int* device, int index)
{
    *device = index;
    return mockCard(index) ? 0 : 101;
}

int cuDeviceGetName(char* name, int size, int device)
{
    std::snprintf(name, size, "%s", std::strchr(mockCard(device), ' ') + 1);
    return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device)
{
    const int capability = static_cast<int>(std::strtol(mockCard(device), nullptr, 10));
    *value = attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 : 0;
    return 0;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/)
{
    *bytes = std::size_t{16} << 30;
    return 0;
}
}
