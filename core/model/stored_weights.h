// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"
#include "core/model/model_source.h"
#include "core/model/parameter_specs.h"

#include <string>
#include <unordered_map>
#include <vector>

namespace tensorbench {

/// The tensors that a config implies.
struct ExpectedWeights {
    std::string family; ///< For messages.
    std::string embedding;
    std::string tiedHead; ///< Empty unless the head is tied to the embedding.
    std::vector<ParameterSpec> tensors{};
};

/// A checkpoint's tensors, matched one to one with the parameters that its config implies.
class StoredWeights {
public:
    enum class Check { Shapes, ShapesAndTies }; ///< Comparing tied tensors reads them.

    /// Throws BadInput for a tensor that is missing, left over, or of the wrong shape or type.
    StoredWeights(const ModelSource& model, const ExpectedWeights& expected,
                  Check check = Check::ShapesAndTies);
    /// For a model of the native engine.
    StoredWeights(const ModelSource& model, const ModelConfig& config, Check check = Check::ShapesAndTies);

    /// By the expected name, even if the checkpoint leaves out "transformer." or "model.".
    const TensorView& at(const std::string& name) const { return m_tensors.at(name); }
    /// Null for a name that was not expected.
    const TensorView* find(const std::string& name) const;
    /// Whether a tied head is stored beside the embedding.
    bool hasTiedHead() const { return m_hasTiedHead; }

private:
    std::unordered_map<std::string, TensorView> m_tensors;
    bool m_hasTiedHead = false;
};

} // namespace tensorbench
