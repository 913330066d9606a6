// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/weight_matching.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace tensorbench::models {
namespace {

class TensorIndex {
public:
    explicit TensorIndex(const std::vector<TensorView>& tensors)
    {
        for (const TensorView& tensor : tensors) {
            m_byPath[tensor.path] = &tensor;
            for (const std::string_view ending : endingsOf(tensor.path))
                m_byEnding.emplace(ending, &tensor);
        }
    }

    const TensorView* find(std::string_view name) const
    {
        if (m_byPath.contains(name))
            return m_byPath.at(name);
        if (m_byEnding.count(name) == 1)
            return m_byEnding.find(name)->second;
        for (const std::string_view ending : endingsOf(name)) {
            if (m_byPath.contains(ending))
                return m_byPath.at(ending);
        }
        return nullptr;
    }

private:
    /// "a.b.c" gives "b.c" and "c". A wrapper adds names but no numbers, so these stop at a layer's index.
    static std::vector<std::string_view> endingsOf(std::string_view name)
    {
        std::vector<std::string_view> endings;
        for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
            if (name.find_first_not_of("0123456789") == dot)
                break;
            name.remove_prefix(dot + 1);
            endings.push_back(name);
        }
        return endings;
    }

    std::map<std::string_view, const TensorView*> m_byPath;
    std::multimap<std::string_view, const TensorView*> m_byEnding;
};

/// Older versions of transformers saved these, and newer ones compute them.
bool isDerivedBuffer(std::string_view name)
{
    return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") || name.ends_with(".inv_freq");
}

} // namespace

WeightMatch matchWeights(const std::vector<WeightSlot>& slots, const std::vector<TensorView>& tensors,
                         const std::string& script, const std::string& checkpoint)
{
    const TensorIndex index(tensors);
    WeightMatch match;
    std::set<std::uint64_t> filled;
    std::set<const TensorView*> used;
    for (const WeightSlot& slot : slots) {
        const TensorView* tensor = index.find(slot.name);
        if (!tensor || (!slot.required && tensor->shape != slot.shape))
            continue;
        if (tensor->shape != slot.shape) {
            badInput("{}: the model's {} has shape {}, but in {} it is {}. Take the sizes from `config` in "
                     "build(config).",
                     script, slot.name, formatShape(slot.shape), checkpoint, formatShape(tensor->shape));
        }
        used.insert(tensor);
        if (filled.insert(slot.identity).second)
            match.assignments.emplace_back(slot.name, tensor);
    }
    for (const TensorView& tensor : tensors) {
        const auto isTied = [&](const TensorView* other) { return tensor.isTiedTo(*other); };
        if (!used.contains(&tensor) && !isDerivedBuffer(tensor.path) && std::ranges::none_of(used, isTied))
            match.unused.push_back(tensor.path);
    }
    for (const WeightSlot& slot : slots) {
        if (slot.required && !filled.contains(slot.identity)) {
            badInput("{}: {} has no tensor for the model's {}.{} Name the layers as the checkpoint does; "
                     "`tensorbench inspect` lists them.",
                     script, checkpoint, slot.name, didYouMean(slot.name, match.unused));
        }
    }
    return match;
}

} // namespace tensorbench::models
