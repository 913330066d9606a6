// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/saved_card.h"

#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/memory/allocator/cards.h"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

// yaml-cpp drops comments when it writes. So it only says where things are, and the text itself is edited.
namespace tensorbench::memory {
namespace {

/// In a file that is JSON, all text is quoted. In YAML, only what could be taken for syntax.
std::string cardScalar(const Json& value, bool isJson)
{
    const std::string text = bareText(value);
    const bool isPlain = text.find_first_of(":#,[]{}&*!|>'\"%@`") == std::string::npos;
    return isPlain && !isJson ? text : jsonText(value);
}

std::string cardEntryText(const CardEntry& entry, bool isJson)
{
    std::vector<std::string> fields;
    for (const auto& [name, value] : entry.fields.items())
        fields.push_back(fmt::format("{}: {}", cardScalar(name, isJson), cardScalar(value, isJson)));
    return fmt::format("{}: {{{}}}", cardScalar(entry.key, isJson), fmt::join(fields, ", "));
}

/// Of several entries that match, the last counts, as it does for the reader.
std::optional<std::pair<YAML::Node, YAML::Node>> lastMatchingEntry(const YAML::Node& mapping,
                                                                   const std::string& key)
{
    std::optional<std::pair<YAML::Node, YAML::Node>> found;
    for (const auto& entry : mapping) {
        if (isSameCardKey(entry.first.Scalar(), key))
            found.emplace(entry.first, entry.second);
    }
    return found;
}

void insertFirstEntry(std::string& text, const YAML::Node& mapping, const std::string& entry)
{
    if (mapping.Style() == YAML::EmitterStyle::Flow) {
        text.insert(text.find('{', mapping.Mark().pos) + 1, entry + (mapping.size() > 0 ? ", " : ""));
    } else {
        const YAML::Mark first = mapping.begin()->first.Mark();
        text.insert(first.pos, entry + '\n' + std::string(first.column, ' '));
    }
}

void addCardEntry(std::string& text, const YAML::Node& root, const CardEntry& entry, bool isJson)
{
    const std::string line = cardEntryText(entry, isJson);
    if (root.IsMap() && root.Style() == YAML::EmitterStyle::Flow)
        return insertFirstEntry(text, root, line);
    if (!text.empty() && !text.ends_with('\n'))
        text += '\n';
    // A marker that ends the document must stay last.
    const bool hasEnd = text.ends_with("\n...\n") || (root.IsMap() && text.ends_with("\n---\n"));
    const int indent = root.IsMap() ? root.begin()->first.Mark().column : 0;
    text.insert(text.size() - (hasEnd ? 4 : 0), std::string(indent, ' ') + line + '\n');
}

void setCardEntryField(std::string& text, const YAML::Node& card, const std::string& name, const Json& value,
                       bool isJson)
{
    const std::string written = cardScalar(value, isJson);
    const auto field = lastMatchingEntry(card, name);
    if (!field)
        return insertFirstEntry(text, card, fmt::format("{}: {}", cardScalar(name, isJson), written));
    const YAML::Node& old = field->second;
    const std::size_t start = old.Mark().pos;
    if (old.IsScalar())
        text.replace(start, old.Scalar().size() + (old.Tag() == "!" ? 2 : 0), written);
}

/// Also sets `expected` to the document that the edited text must give.
std::string withCardEntry(std::string text, const CardEntry& entry, Json& expected)
{
    const YAML::Node root = YAML::Load(text);
    const bool isJson = root.IsMap() && root.Style() == YAML::EmitterStyle::Flow;
    const auto card = lastMatchingEntry(root, entry.key);
    if (!card) {
        addCardEntry(text, root, entry, isJson);
        expected[entry.key] = entry.fields;
        return text;
    }
    for (const auto& [name, value] : entry.fields.items()) {
        // Each edit moves what follows it.
        const YAML::Node fields = lastMatchingEntry(YAML::Load(text), entry.key).value().second;
        const auto field = lastMatchingEntry(fields, name);
        expected[card->first.Scalar()][field ? field->first.Scalar() : name] = value;
        setCardEntryField(text, fields, name, value, isJson);
    }
    return text;
}

} // namespace

std::string CardEntry::line() const
{
    return cardEntryText(*this, false);
}

void saveCard(const CardEntry& entry)
{
    const std::filesystem::path file = userCardsFile();
    const bool exists = std::filesystem::exists(file);
    std::string text = exists ? readDocumentText(file) : "";
    Json expected = parseDocument(text, file);
    bool isExact = false;
    try {
        text = withCardEntry(text, entry, expected);
        // This type of JSON ignores the order of keys.
        isExact = nlohmann::json(parseDocument(text, file)) == nlohmann::json(expected);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): it is refused below.
    }
    if (!isExact)
        badInput("{} cannot be edited without changing more than the card's figures, as where cards share an "
                 "anchor. It is unchanged. Put these in by hand:\n  {}",
                 file.string(), entry.line());
    const bool endsLinesAsWindows = exists && InputFile(file).read().find("\r\n") != std::string::npos;
    writeFileAtomically(file, endsLinesAsWindows ? replaceAll(text, "\n", "\r\n") : text);
}

} // namespace tensorbench::memory
