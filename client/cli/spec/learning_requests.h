// From the flags of the learning commands to their requests, which are left without a collection, and back to words.
#pragma once

#include <string>
#include <vector>

#include "client/cli/learning_flags.h"
#include "knn/v1/learning_service.pb.h"

namespace knn::cli {

v1::EvaluateRequest ParseEvaluate(const LearningFlags& flags);
v1::TuneRequest ParseTune(const LearningFlags& flags);
v1::CondenseRequest ParseCondense(const LearningFlags& flags);
v1::EditRequest ParseEdit(const LearningFlags& flags);
v1::BalanceRequest ParseBalance(const LearningFlags& flags);
v1::FitProjectionRequest ParseProject(const LearningFlags& flags);
v1::FillLabelsRequest ParseFill(const LearningFlags& flags);
v1::MapBoundaryRequest ParsePlot(const LearningFlags& flags);

// As they are typed: "chi-squared=20 pca".
std::string DescribeSteps(const google::protobuf::RepeatedPtrField<v1::ProjectionStep>& steps);
// The k, the weights, the metric and the scaling.
std::vector<std::string> DescribeModel(const v1::ModelSettings& settings);
// The same, as in "k = 5, uniform weights, euclidean, z-score scaling".
std::string ModelSentence(const v1::ModelSettings& settings);

}  // namespace knn::cli
