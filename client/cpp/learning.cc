// The calls of LearningService.
#include "client/cpp/client.h"
#include "client/cpp/transport.h"

namespace knn::client {
namespace {

template <typename Response>
using ResultOf = std::remove_cvref_t<decltype(Response().result())>;

// `other` takes each message that is neither progress nor the result.
template <typename Response>
absl::StatusOr<ResultOf<Response>> Follow(const Transport& transport, const char* method,
                                          const google::protobuf::Message& request, const ProgressSink& watch,
                                          const std::function<absl::Status(const Response&)>& other = nullptr) {
  Response reply;
  std::optional<ResultOf<Response>> result;
  absl::Status status = transport.Download(std::string("LearningService/") + method, request, &reply, [&] {
    if (reply.has_progress()) return watch ? watch(reply.progress()) : absl::OkStatus();
    if (!reply.has_result()) return other ? other(reply) : absl::OkStatus();
    result = std::move(*reply.mutable_result());
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  if (!result) return absl::InternalError("the server ended the call without a result");
  return *std::move(result);
}

}  // namespace

absl::StatusOr<v1::Evaluation> Client::Evaluate(const v1::EvaluateRequest& request, const ProgressSink& watch) const {
  return Follow<v1::EvaluateResponse>(*transport_, "Evaluate", request, watch);
}

absl::StatusOr<v1::Tuning> Client::Tune(const v1::TuneRequest& request, const ProgressSink& watch) const {
  return Follow<v1::TuneResponse>(*transport_, "Tune", request, watch);
}

absl::StatusOr<v1::Resampling> Client::Condense(const v1::CondenseRequest& request, const ProgressSink& watch) const {
  return Follow<v1::CondenseResponse>(*transport_, "Condense", request, watch);
}

absl::StatusOr<v1::Resampling> Client::Edit(const v1::EditRequest& request, const ProgressSink& watch) const {
  return Follow<v1::EditResponse>(*transport_, "Edit", request, watch);
}

absl::StatusOr<v1::Resampling> Client::Balance(const v1::BalanceRequest& request, const ProgressSink& watch) const {
  return Follow<v1::BalanceResponse>(*transport_, "Balance", request, watch);
}

absl::StatusOr<v1::ProjectionReport> Client::FitProjection(const v1::FitProjectionRequest& request,
                                                           const ProgressSink& watch) const {
  return Follow<v1::FitProjectionResponse>(*transport_, "FitProjection", request, watch);
}

absl::StatusOr<v1::Diagnosis> Client::Diagnose(const v1::DiagnoseRequest& request, const ProgressSink& watch) const {
  return Follow<v1::DiagnoseResponse>(*transport_, "Diagnose", request, watch);
}

absl::StatusOr<v1::LabelFilling> Client::FillLabels(const v1::FillLabelsRequest& request, const LabelSink& sink,
                                                    const ProgressSink& watch) const {
  return Follow<v1::FillLabelsResponse>(
      *transport_, "FillLabels", request, watch,
      [&](const v1::FillLabelsResponse& reply) { return sink ? sink(reply.predictions()) : absl::OkStatus(); });
}

absl::StatusOr<v1::BoundaryMap> Client::MapBoundary(const v1::MapBoundaryRequest& request,
                                                    const ProgressSink& watch) const {
  return Follow<v1::MapBoundaryResponse>(*transport_, "MapBoundary", request, watch);
}

}  // namespace knn::client
