// The learning commands. Each prints its result, or throws Failure.
#pragma once

#include "client/cli/commands/commands.h"
#include "client/cli/learning_flags.h"
#include "knn/v1/learning_service.pb.h"

namespace knn::cli {

void Evaluate(const Target& target, const LearningFlags& flags);
void Tune(const Target& target, const LearningFlags& flags);
void Condense(const Target& target, const LearningFlags& flags);
void Edit(const Target& target, const LearningFlags& flags);
void Balance(const Target& target, const LearningFlags& flags);
void Project(const Target& target, const LearningFlags& flags);
void Diagnose(const Target& target, const LearningFlags& flags);
void Fill(const Target& target, const LearningFlags& flags);
void Plot(const Target& target, const LearningFlags& flags);

}  // namespace knn::cli
