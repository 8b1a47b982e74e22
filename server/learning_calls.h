// From a learning request to its result, and to what it stores, without gRPC.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/collection/memory_budget.h"
#include "core/learn/job.h"
#include "knn/v1/learning_service.pb.h"
#include "server/backend.h"

namespace knn {

// What a learning call works on.
struct Subject {
  Served& collection;
  const State& state;
  Call& call;
};

using Study = absl::FunctionRef<absl::Status(const Subject&, const Job&)>;

// Runs a method of LearningService on all of a collection's points, in the background and on borrowed memory. It stops
// once the call is cancelled or that memory is needed.
absl::Status Learn(std::string_view method, Served& collection, Call& call, MemoryBudget& memory,
                   const Job::Report& report, Study study);

// The studies that store something. The others are core/learn/toolbox.h's own.

// For Condense, Edit and Balance.
template <typename Request>
absl::StatusOr<v1::Resampling> Derive(Backend& backend, const Subject& source, const Request& request, const Job& job);
absl::StatusOr<v1::ProjectionReport> SetProjection(const Subject& subject, const v1::FitProjectionRequest& request,
                                                   const Job& job);
// `send` takes each batch of predictions, and returns false if the caller has gone.
absl::StatusOr<v1::LabelFilling> FillLabels(const Subject& subject, const v1::FillLabelsRequest& request,
                                            const Job& job,
                                            absl::FunctionRef<bool(const v1::FillLabelsResponse&)> send);

}  // namespace knn
