// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/child_process.h"
#include "core/embedding/training/trainer.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// A known reason for which FBGEMM 1.9's update is several times slower than it could be.
enum class FbgemmHandicap {
    None,
    ScalarHalves,   ///< It converts fp16 values one at a time.
    MixedEncodings, ///< Its generated Adagrad code mixes SSE and AVX instructions, on which AMD's Zen 2
                    ///< stalls.
};

FbgemmHandicap fbgemmHandicap(WeightType precision, Optimizer optimizer);

/// FBGEMM's SplitTableBatchedEmbeddingBagsCodegen on the CPU. It runs in a Python process, which times its
/// own steps and is idle between calls. Arrays travel through a file in memory, untimed.
class FbgemmTrainer : public Trainer {
public:
    struct Library {
        std::string version;
        std::string instructionSet; ///< Of the code that FBGEMM generates: "scalar" if it generates none.
    };

    FbgemmTrainer(const std::string& python, PageSize pageSize, bool pinsThreads, Heartbeat heartbeat);

    Library library();
    /// Makes a new operator, with a copy of the problem's tables.
    void adopt(const TrainingProblem& problem);
    /// Gives the operator `threads` threads or one, whichever is faster on the batch, and returns that
    /// number. Release 1.9's wheel shares only its sort between threads, which often costs more than it
    /// gains.
    int chooseThreads(int threads, const Batch& batch);
    /// The median time of a step with nothing to look up: Python, autograd and the dispatcher.
    double dispatchSeconds();

    std::vector<float> lookUp(const Batch& batch) override;
    std::vector<StepSeconds> train(std::span<const Batch> batches, std::vector<float> gradient) override;
    RowValues read(const RowLists& rows) override;

private:
    /// Sends the arrays written since the last call. The reply's arrays can then be read.
    Json call(const std::string& method, const Json& arguments = Json::object());
    void writeArray(std::span<const std::byte> bytes);
    /// Returns the lengths of the batch's arrays.
    Json writeBatch(const Batch& batch);
    std::vector<float> readFloats(std::size_t count) const;

    std::string m_python;
    Heartbeat m_heartbeat;
    Descriptor m_exchange;
    std::size_t m_written = 0;
    ChildProcess m_process;
};

} // namespace tensorbench::embedding
