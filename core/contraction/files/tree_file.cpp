// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/tree_file.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/contraction/circuits/qasm.h"
#include "core/contraction/files/json_tree.h"
#include "core/contraction/files/pickled_tree.h"
#include "core/contraction/files/reported_tree.h"
#include "core/contraction/tree_limits.h"

namespace tensorbench::contraction {
namespace {

/// Protocols 0 and 1 have no header. They start with a container or a class, and end with a full stop.
bool isPickle(std::string_view content)
{
    return content.starts_with('\x80') ||
           (content.ends_with('.') &&
            std::string_view("(]}c").find(content.front()) != std::string_view::npos);
}

} // namespace

TreeFile::TreeFile(std::string_view content, std::string origin, std::string typedSizes)
    : m_origin(std::move(origin)),
      m_typedSizes(std::move(typedSizes)),
      m_visitsLeft(limits::treeVisitAllowance + limits::treeVisitRatio * content.size())
{
    if (isPickle(content) && !isMemorySnapshot(content)) {
        const pickle::Value root = m_pickle.emplace(content, m_origin).root();
        m_pickledNetwork = readPickledNetwork(root, m_origin);
        if (!m_pickledNetwork)
            m_pickledTrees = pickledTrees(root, m_origin);
    } else if (const auto fault = describeWrongFile(content)) {
        badInput("{} {}", m_origin, *fault);
    } else if (sniffFormat(content) == FileFormat::Zip) {
        badInput("{} is a zip file, such as torch.save writes. Save the tree with pickle.dump.", m_origin);
    } else {
        checkTextSize(content.size(), limits::networkBytes, m_origin);
        const std::string text = decodeText(content, m_origin);
        if (looksLikeQasm(text)) {
            m_circuit = readQasm(text, m_origin);
            return;
        }
        Json document = parseDocument(text, m_origin, DocumentSize::Large);
        if (isReport(document))
            document = treeOfReport(document, m_origin);
        Json& trees = document.contains("trees") ? document.at("trees") : document;
        if (trees.is_array())
            m_jsonTrees = std::move(trees);
        else
            m_jsonTrees.push_back(std::move(trees));
    }
    if (size() == 0)
        badInput("{}: its list of trees is empty. Save at least one.", m_origin);
}

std::size_t TreeFile::size() const
{
    if (m_circuit)
        return 1;
    if (m_pickledNetwork)
        return std::max<std::size_t>(1, m_pickledNetwork->paths.size());
    return m_pickle ? m_pickledTrees.size() : m_jsonTrees.size();
}

std::size_t TreeFile::position(std::int64_t index) const
{
    const auto count = static_cast<std::int64_t>(size());
    if (index < -count || index >= count)
        badInput("{}: there is no tree {}, as the file holds {}. Give --index from {} to {}.", m_origin,
                 index, count, -count, count - 1);
    return index < 0 ? index + count : index;
}

LoadedTree TreeFile::read(std::size_t position)
{
    const std::string origin = m_origin + (size() > 1 ? fmt::format(", tree {}", position) : "");
    if (m_pickledNetwork) {
        if (!m_pickledNetwork->paths.empty())
            m_pickledNetwork->document["path"] = m_pickledNetwork->paths[position];
        return readJsonTree(m_pickledNetwork->document, origin, m_typedSizes);
    }
    return m_pickle ? LoadedTree{readPickledTree(m_pickledTrees[position], origin, m_visitsLeft)}
                    : readJsonTree(m_jsonTrees[position], origin, m_typedSizes);
}

std::vector<NumpyArray> TreeFile::arrays() const
{
    return m_pickledNetwork ? pickledArrays(m_pickledNetwork->arrays, m_origin) : std::vector<NumpyArray>();
}

bool TreeFile::isCompressed(std::size_t position) const
{
    return position < m_pickledTrees.size() && m_pickledTrees[position].name().ends_with("Compressed");
}

} // namespace tensorbench::contraction
