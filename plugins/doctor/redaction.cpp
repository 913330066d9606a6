// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/redaction.h"

#include "core/base/installation.h"
#include "core/base/text.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace tensorbench::doctor {
namespace {

/// Replaces a path where no longer name continues it.
void replacePath(std::string& text, std::string path, std::string_view replacement)
{
    path.erase(path.find_last_not_of('/') + 1);
    if (path.size() < 2)
        return;
    for (std::size_t at = text.find(path); at != std::string::npos; at = text.find(path, at + 1)) {
        const char next = text[at + path.size()];
        if (std::isalnum(static_cast<unsigned char>(next)) == 0 && next != '_' && next != '-')
            text.replace(at, path.size(), replacement);
    }
}

void removeSecretValues(std::string& text)
{
    // A shorter value, such as TOKENIZERS_PARALLELISM's, is a setting.
    constexpr std::size_t shortestSecret = 8;
    constexpr std::array signs{"token", "secret", "passw", "key", "credential", "auth"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable(*entry);
        const std::string_view name = variable.substr(0, variable.find('='));
        const std::string_view value = variable.substr(std::min(name.size() + 1, variable.size()));
        const auto isInName = [lower = lowerCase(name)](const char* sign) {
            return lower.find(sign) != std::string::npos;
        };
        if (value.size() >= shortestSecret && std::ranges::any_of(signs, isInName))
            text = replaceAll(text, value, "$" + std::string(name));
    }
}

void removeUrlLogins(std::string& text)
{
    for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
        at += 3;
        const std::size_t sign = text.rfind('@', text.find_first_of("/ \n", at));
        if (sign != std::string::npos && sign >= at)
            text.erase(at, sign + 1 - at);
    }
}

} // namespace

std::string redacted(std::string text)
{
    removeSecretValues(text);
    removeUrlLogins(text);
    if (const auto home = environmentVariable("HOME")) {
        std::error_code missing;
        replacePath(text, std::filesystem::canonical(*home, missing), "~");
        replacePath(text, *home, "~");
    }
    for (const char* variable : {"USER", "LOGNAME"})
        replacePath(text, "/" + environmentVariable(variable).value_or(""), "/USER");
    // A shell expands the tilde of a command's quoted path only outside the quotes.
    return replaceAll(text, " '~/", " ~/'");
}

} // namespace tensorbench::doctor
