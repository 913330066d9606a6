// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/piped_call.h"

#include "core/base/errors.h"
#include "core/base/parsers.h"

#include <sys/prctl.h>

#include <csignal>
#include <iostream>
#include <iterator>
#include <string>

namespace tensorbench::cli {

void acceptPipedCall(Json& given, CommonOptions& options)
{
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    const std::string text(std::istreambuf_iterator<char>(std::cin), {});
    const Json parameters = parseJsonSource({.text = text, .origin = "The call"});
    if (!parameters.is_object())
        badInput("--piped needs a JSON object of parameters on standard input.");
    given.update(parameters);
    options.isPiped = true;
}

} // namespace tensorbench::cli
