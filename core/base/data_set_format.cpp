// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/data_set_format.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <nlohmann/json.hpp>

#include <map>

namespace tensorbench {

std::optional<std::string> dataSetFormat(const InputFile& file)
{
    static const std::map<std::string, std::string> formats{{".jsonl", "json"}, {".ndjson", "json"},
                                                            {".json", "json"},  {".csv", "csv"},
                                                            {".tsv", "csv"},    {".parquet", "parquet"}};
    const std::string head = file.read(1 << 20);
    const std::string extension = lowerCase(file.path().extension().string());
    if (head.starts_with("PAR1\x15"))
        return "parquet";
    if (extension == ".arrow")
        badInput("{} is an Arrow table. Save it as Parquet or JSONL, as with Dataset.to_parquet().",
                 file.path().string());
    if (const auto named = formats.find(extension); named != formats.end())
        return named->second;
    const std::string_view line = std::string_view(head).substr(0, head.find('\n'));
    if (line.substr(0, 4).find('{') != std::string_view::npos && nlohmann::json::accept(line))
        return "json";
    return std::nullopt;
}

} // namespace tensorbench
