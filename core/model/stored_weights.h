// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"
#include "core/model/model_source.h"

#include <string>
#include <unordered_map>

namespace tensorbench {

/// A checkpoint's tensors, matched one to one with the parameters that its config implies.
class StoredWeights {
public:
    enum class Check { Shapes, ShapesAndTies }; ///< Comparing tied tensors reads them.

    /// Throws BadInput for a tensor that is missing, left over, or of the wrong shape or type.
    StoredWeights(const ModelSource& model, const ModelConfig& config, Check check = Check::ShapesAndTies);

    /// By the name in parameterSpecs().
    const TensorView& at(const std::string& name) const { return m_tensors.at(name); }
    /// The name as this checkpoint would spell it: some leave out "transformer." or "model.".
    std::string storedName(const std::string& name) const;
    /// Whether a tied head is stored beside the embedding.
    bool hasTiedHead() const { return m_hasTiedHead; }

private:
    std::unordered_map<std::string, TensorView> m_tensors;
    std::string m_omittedPrefix;
    bool m_hasTiedHead = false;
};

} // namespace tensorbench
