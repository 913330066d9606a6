// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Finds a Python and its libraries, which are named as they are imported. Nothing is imported to find out.
namespace tensorbench::models {

struct InstalledLibrary {
    std::string version{}; ///< Empty where its package does not say.
    std::filesystem::path folder{};
};

/// Which releases will do. Sizing a library's model loads no weights, so it takes an older transformers.
enum class Releases : std::uint8_t { Usual, ForSizing };

/// Those of the libraries that the interpreter has. "python" stands for the interpreter itself.
std::map<std::string, InstalledLibrary> installedLibraries(const std::string& interpreter,
                                                           const std::vector<std::string>& libraries);

/// The libraries that the interpreter lacks or has in too old a release.
std::vector<std::string> missingLibraries(const std::string& interpreter,
                                          const std::vector<std::string>& libraries,
                                          Releases releases = Releases::Usual);

/// Says what the interpreter has, what is needed and how to install it. Nothing if no library is missing.
std::optional<std::string> whyUnfit(const std::string& interpreter, const std::vector<std::string>& libraries,
                                    Releases releases);

/// The program that `name` stands for: one on PATH, a path, or a virtual environment's. Throws BadInput.
std::string namedInterpreter(const std::string& name, const std::string& namedBy = "--python");

/// That of TENSORBENCH_PYTHON, which an installation by pip sets. Throws BadInput if there is no such
/// program.
std::optional<std::string> hostInterpreter();

/// The first interpreter that has the libraries: `preferred`, hostInterpreter(), the user's active one, or
/// the one that set-up made. Throws BadInput if none has.
std::string findInterpreter(const std::vector<std::string>& libraries,
                            const std::optional<std::string>& preferred = std::nullopt,
                            Releases releases = Releases::Usual);

} // namespace tensorbench::models
