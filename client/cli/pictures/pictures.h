// The results of the learning calls as SVG. `name` is the collection's.
#pragma once

#include <string>

#include "knn/v1/learning_service.pb.h"

namespace knn::cli {

// The score against k, with a line for each weighting, under the best candidate's metric and scaling.
std::string DrawScores(const std::string& name, const v1::Tuning& tuning);

// Of up to 40 classes, the largest. The evaluation is of labels.
std::string DrawConfusion(const std::string& name, const v1::Evaluation& evaluation);

// A panel for each k.
std::string DrawBoundary(const std::string& name, const v1::BoundaryMap& map);

}  // namespace knn::cli
