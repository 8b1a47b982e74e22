// The results of the learning calls as tables for people, without a last line ending.
#pragma once

#include <string>

#include "knn/v1/learning_service.pb.h"

namespace knn::cli {

// The spec names the targets.
std::string EvaluationReport(const v1::Evaluation& evaluation, const v1::CollectionSpec& spec);
std::string TuningReport(const v1::Tuning& tuning);
std::string ResamplingReport(const v1::Resampling& resampling);
std::string ProjectionTables(const v1::ProjectionReport& report);

}  // namespace knn::cli
