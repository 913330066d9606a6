// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/subject.h"

#include "core/base/errors.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

namespace tensorbench::overfit {

Subject::Subject(models::Model& model, CharacterText text, std::int64_t ownBatchRows,
                 std::function<void()> poll)
    : m_model(model), m_text(std::move(text)), m_poll(std::move(poll)), m_parameters(model.parameters())
{
    if (!isLanguageModel()) {
        m_batch.rows = ownBatchRows;
        return;
    }
    if (traits().vocabulary < m_text.alphabetSize()) {
        badInput("The text has {} different characters, but the model has only {} tokens. Give a --text with "
                 "fewer, or a larger vocabulary.",
                 m_text.alphabetSize(), traits().vocabulary);
    }
    // A tokenizer's first ids are often reserved. Their embeddings were never trained and are almost equal,
    // so a model that keeps them frozen cannot tell them apart.
    constexpr std::int64_t smallestRealVocabulary = 8192;
    if (traits().pretrained && frozenTensorCount() > 0 && traits().vocabulary >= smallestRealVocabulary)
        m_text.startAt(traits().vocabulary / 16);
    m_batch.tokens = at::tensor(m_text.ids()).unsqueeze(0);
}

std::int64_t Subject::parameterCount() const
{
    std::int64_t count = 0;
    for (const models::Parameter& parameter : m_parameters)
        count += parameter.count;
    return count;
}

std::int64_t Subject::trainableCount() const
{
    std::int64_t count = 0;
    for (const models::Parameter& parameter : m_parameters)
        count += parameter.trainable ? parameter.count : 0;
    return count;
}

std::size_t Subject::frozenTensorCount() const
{
    return static_cast<std::size_t>(std::ranges::count(m_parameters, false, &models::Parameter::trainable));
}

models::Batch Subject::checkBatch() const
{
    return isLanguageModel() || isSmall() ? m_batch
                                          : models::Batch{.rows = std::min<std::int64_t>(m_batch.rows, 2)};
}

models::Batch Subject::unseenBatch(std::int64_t rows) const
{
    if (!isLanguageModel())
        return {.rows = m_batch.rows + rows};
    return {.tokens = at::randint(m_text.alphabetSize(), {rows, m_text.positions() + 1},
                                  at::detail::createCPUGenerator(1), at::kLong) +
                      m_text.firstId()};
}

at::Tensor Subject::edited(const at::Tensor& ids) const
{
    const std::int64_t size = m_text.alphabetSize();
    const at::Tensor shifts = at::randint(1, size, ids.sizes(), at::detail::createCPUGenerator(2), at::kLong);
    return (ids - m_text.firstId() + shifts).remainder(size) + m_text.firstId();
}

std::string layerOf(const std::string& parameterName)
{
    for (std::size_t start = 0, dot = 0; (dot = parameterName.find('.', start)) != std::string::npos;
         start = dot + 1) {
        if (parameterName.find_first_not_of("0123456789", start) == dot)
            return parameterName.substr(0, dot);
    }
    return parameterName.substr(0, parameterName.rfind('.'));
}

std::vector<std::int64_t> toVector(const at::Tensor& ids)
{
    const at::Tensor values = ids.contiguous();
    return {values.const_data_ptr<std::int64_t>(), values.const_data_ptr<std::int64_t>() + values.numel()};
}

} // namespace tensorbench::overfit
