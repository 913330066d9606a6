// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/training_reporter.h"

#include <gtest/gtest.h>

namespace tensorbench::embedding {
namespace {

/// The warnings for a step with these mean times, where both medians are 4 ms.
std::vector<std::string> warningsForMeans(double ours, double rival)
{
    std::vector<std::string> warnings;
    const auto keepWarning = [](void* kept, const char* text) {
        if (const Json event = Json::parse(text); event.at("event") == "warning")
            static_cast<std::vector<std::string>*>(kept)->push_back(event.at("text").get<std::string>());
    };
    const Job job(Json::object(), {&warnings, keepWarning, [](void*) { return 0; }});
    Experiment experiment;
    experiment.shapes = {{.rows = 9, .dim = 8}};
    experiment.precisions = {WeightType::Fp32};
    experiment.threadCounts = experiment.batchSizes = experiment.bagSizes = {1};
    experiment.outputName = "fp32";
    const TrainingPlan plan{.optimizers = {Optimizer::Sgd}, .racesFbgemm = true};
    const auto standing = [](double mean) {
        TrainingStanding times{.median = 4e-3, .mean = mean};
        times.output.withinRounding = times.rows.withinRounding = true;
        return times;
    };

    TrainingReporter reporter(job, experiment, plan);
    reporter.addMeasurement(
        {experiment.configurations().front(), Optimizer::Sgd, standing(ours), standing(rival)});
    reporter.conclude();
    return warnings;
}

TEST(TrainingReport, WarnsOfAMeanFarOnEitherSideOfTheMedian)
{
    const auto warning = [](const std::string& times) {
        return std::vector{"The mean and the median time differ: " + times +
                           ". The machine was probably busy. The headline figures use the median; "
                           "seconds_per_batch uses the mean."};
    };
    EXPECT_TRUE(warningsForMeans(4.9e-3, 3.3e-3).empty());
    EXPECT_EQ(warningsForMeans(5.1e-3, 4e-3), warning("5.1 ms against 4 ms"));
    EXPECT_EQ(warningsForMeans(3.1e-3, 4e-3), warning("3.1 ms against 4 ms"));
    EXPECT_EQ(warningsForMeans(5.1e-3, 2e-3), warning("2 ms against 4 ms for FBGEMM"));
}

} // namespace
} // namespace tensorbench::embedding
