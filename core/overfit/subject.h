// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model.h"
#include "core/overfit/character_text.h"

#include <functional>

namespace tensorbench::overfit {

/// The model under test, with the data that it is tested on.
class Subject {
public:
    /// `poll` is called often, and throws to stop the work. Throws BadInput when the text has more
    /// characters than the model has tokens.
    Subject(models::Model& model, CharacterText text, std::int64_t ownBatchRows, std::function<void()> poll);

    models::Model& model() const
    {
        m_poll();
        return m_model;
    }
    const models::Traits& traits() const { return m_model.traits(); }
    const CharacterText& text() const { return m_text; }
    /// As they were before any training.
    const std::vector<models::Parameter>& parameters() const { return m_parameters; }

    bool isLanguageModel() const { return traits().notLanguageModel.empty(); }
    std::int64_t parameterCount() const;
    /// Small enough that a few hundred extra passes take seconds.
    bool isSmall() const { return parameterCount() < 2'000'000 && !isShallowCopy(); }
    bool isShallowCopy() const { return !traits().shallowCopy.changes.empty(); }
    std::size_t frozenTensorCount() const;
    std::int64_t trainableCount() const;
    /// Adapters alone may be too few to memorise a text. In a whole script, frozen layers may be the bug.
    bool lacksCapacity() const
    {
        return (isShallowCopy() || !traits().isScript) && 10 * trainableCount() < parameterCount();
    }

    /// The batch to memorise: the text, or the script's own.
    const models::Batch& batch() const { return m_batch; }
    /// The same or, for a large model that is not a language model, at most two samples.
    models::Batch checkBatch() const;
    /// The text without its last token, [1, positions].
    at::Tensor inputs() const { return m_batch.tokens.slice(1, 0, -1); }
    /// Data that the model has not been trained on. For a language model, `rows` random texts.
    models::Batch unseenBatch(std::int64_t rows) const;
    /// Other tokens of the alphabet, different in every place.
    at::Tensor edited(const at::Tensor& ids) const;

private:
    models::Model& m_model;
    CharacterText m_text;
    std::function<void()> m_poll;
    std::vector<models::Parameter> m_parameters;
    models::Batch m_batch;
};

/// "blocks.3" for "blocks.3.mlp.up.weight", and "head" for "head.weight".
std::string layerOf(const std::string& parameterName);

std::vector<std::int64_t> toVector(const at::Tensor& ids);

} // namespace tensorbench::overfit
