// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_source.h"

#include <ATen/core/Tensor.h>

#include <memory>
#include <set>
#include <string>

namespace tensorbench {

/// A model that is scored and briefly trained in fp32: a built-in one, or the class in a user's script.
class LanguageModel {
public:
    enum class Update : std::uint8_t { GradientDescent, Adam };

    LanguageModel() = default;
    LanguageModel(const LanguageModel&) = delete;
    LanguageModel& operator=(const LanguageModel&) = delete;
    virtual ~LanguageModel() = default;

    virtual std::int64_t vocabulary() const = 0;
    virtual std::string device() const = 0;
    /// What a user must know before trusting its losses.
    virtual std::vector<std::string> caveats() const = 0;

    /// Runs the model in evaluation mode on ids [rows, length].
    virtual void read(const at::Tensor& ids) = 0;
    /// For what was last read, a range of the vocabulary's logits: [rows × length, count], free to overwrite.
    virtual at::Tensor logits(std::int64_t firstToken, std::int64_t count) = 0;

    /// A script's own optimizer wins over this choice.
    virtual void startTraining(Update update, double rate) = 0;
    /// One step on ids [rows, length + 1]. Returns the trainable tensors that got no gradient, or only zeros.
    virtual std::set<std::string> train(const at::Tensor& batch) = 0;
};

enum class ModelUse : std::uint8_t { Scoring, Training };

/// Heeds the job's `script`, `python`, `device` and `seed`. A model that is only a config gets fresh weights.
std::unique_ptr<LanguageModel> openLanguageModel(const Job& job, const ModelSource& model, ModelUse use);

} // namespace tensorbench
