// Sequences of calls, valid or bent, through the functions that the services call.
#include <algorithm>
#include <iostream>
#include <type_traits>
#include <utility>

#include "core/data/status.h"
#include "core/learn/toolbox.h"
#include "server/answers.h"
#include "server/learning_calls.h"
#include "tests/fuzz/bend.h"
#include "tests/fuzz/examine.h"
#include "tests/fuzz/samples.h"

namespace knn::fuzz {
namespace {

constexpr size_t kMostCalls = 16;
// A valid learning call can be hours of work, so each is cancelled once it has asked this often.
constexpr size_t kMostPolls = 200;

class Session {
 public:
  explicit Session(std::string_view input) : choices_(input) {}

  bool Run() {
    Create();
    Upsert();
    for (size_t i = 0; i < kMostCalls && !choices_.rest().empty(); ++i) {
      name_ = choices_.OneIn(8) ? "b" : "a";
      TakeOneOf({&Session::Upsert, &Session::Upsert, &Session::Change, &Session::Change, &Session::Query,
                 &Session::Query, &Session::Query, &Session::Read, &Session::Alter, &Session::Build, &Session::Manage,
                 &Session::Validate, &Session::Derive, &Session::Study});
    }
    bool has_points = false;
    for (const v1::Collection& listed : catalog().List("", 3)) {
      Examine(**catalog().Find(listed.name()));
      has_points |= listed.point_count() > 0;
    }
    Restart();
    return has_points;
  }

 private:
  Catalog& catalog() { return site_.catalog(); }

  void TakeOneOf(std::initializer_list<void (Session::*)()> steps) { (this->*choices_.Among(steps))(); }

  v1::CollectionSpec Spec() {
    const auto found = catalog().Find(name_);
    return found.ok() ? (*found)->snapshot()->schema().spec() : AnySpec(choices_);
  }

  template <typename Request>
  void Prepare(Request& request) {
    if (choices_.OneIn(3)) Bend(request, choices_);
    if (IsTracing())
      std::cerr << name_ << ": " << request.GetTypeName() << " {\n" << request.Utf8DebugString() << "}\n";
  }

  // `handle(collection, response)` returns a status. A call that fails must leave the points as they were.
  template <typename Response, typename Request, typename Handle>
  void Send(Request& request, Handle handle) {
    Prepare(request);
    const auto found = site_.backend().Find(name_, call_);
    if (!found.ok()) return RequireWellWorded(found.status());
    const auto sequence = [&] { return catalog().Find(name_).value()->state()->sequence; };
    const uint64_t before = sequence();
    Response response;
    const absl::Status status = handle(**found, response);
    RequireWellWorded(status);
    if (status.ok()) return RequireSendable(response);
    Require(!absl::IsDataLoss(status) && sequence() == before, "a refused call changes nothing");
  }

  // `work(subject, job)` returns a result.
  template <typename Request, typename Work>
  void Learn(Request& request, Work work) {
    using Result = typename std::invoke_result_t<Work, const Subject&, const Job&>::value_type;
    std::string_view method = Request::descriptor()->name();
    method.remove_suffix(std::string_view("Request").size());
    polls_left_ = choices_.OneIn(8) ? choices_.Below(16) : kMostPolls;
    Send<Result>(request, [&](Served& found, Result& reply) {
      const auto study = [&](const Subject& subject, const Job& job) -> absl::Status {
        KNN_ASSIGN_OR_RETURN(reply, work(subject, job));
        return absl::OkStatus();
      };
      return knn::Learn(
          method, found, call_, site_.memory(), [](const std::string& /*stage*/, double /*done*/) {}, study);
    });
    polls_left_ = SIZE_MAX;
  }

  void Create() {
    v1::CreateCollectionRequest request;
    *request.mutable_spec() = AnySpec(choices_);
    if (const auto first = catalog().Find("a"); first.ok() && choices_.OneIn(2)) {
      *request.mutable_spec() = (*first)->snapshot()->schema().spec();
      *request.mutable_fit() = (*first)->snapshot()->space().fit();
    }
    request.set_collection(name_);
    Prepare(request);
    const auto created =
        site_.backend().Create(request.collection(), {.spec = request.spec(), .fit = request.fit()}, call_);
    RequireWellWorded(created.status());
  }

  void Upsert() {
    // A graph is built from 1,024 distinct points on.
    const size_t count = choices_.OneIn(64) ? 1100 : choices_.Among<size_t>({12, 1, 2, 5, 20, 33, 40, 70});
    v1::UpsertPointsRequest request = AnyUpsert(Spec(), count, choices_);
    if (choices_.OneIn(4)) request.set_request_id(AnyId(choices_));
    Send<v1::UpsertPointsResponse>(request, [&](Served& found, auto& reply) { return found.Upsert(request, reply); });
  }

  void Change() {
    if (choices_.OneIn(2)) {
      v1::UpdatePointsRequest request;
      v1::PointUpdate& update = *request.add_updates();
      update.set_id(AnyId(choices_));
      update.set_label(choices_.Among({"a", "z"}));
      if (choices_.OneIn(2)) (*update.mutable_attributes())["n"].set_number(OddNumber(choices_));
      return Send<v1::UpdatePointsResponse>(request,
                                            [&](Served& found, auto& reply) { return found.Update(request, reply); });
    }
    v1::DeletePointsRequest request;
    for (size_t i = choices_.Below(4); i > 0; --i) request.add_ids(AnyId(choices_));
    if (request.ids().empty()) *request.mutable_filter() = AnyFilter(Spec(), choices_);
    Send<v1::DeletePointsResponse>(request, [&](Served& found, auto& reply) { return found.Delete(request, reply); });
  }

  template <typename Request, typename Response>
  void Ask() {
    const v1::CollectionSpec spec = Spec();
    Request request;
    *request.mutable_query() = AnyQuery(spec, choices_);
    request.set_k(choices_.Among({0, 1, 3, 40}));
    if (choices_.OneIn(3)) *request.mutable_filter() = AnyFilter(spec, choices_);
    if (choices_.OneIn(4)) request.set_radius(OddNumber(choices_));
    if constexpr (requires { request.weighting(); }) *request.mutable_weighting() = AnyWeighting(choices_);
    Send<Response>(request, [&](Served& found, Response& reply) {
      KNN_RETURN_IF_ERROR(found.RefitForQueries());
      return Answer(found, request, reply, call_.is_cancelled).status();
    });
  }

  void Query() {
    TakeOneOf({&Session::Ask<v1::SearchRequest, v1::SearchResponse>,
               &Session::Ask<v1::ClassifyRequest, v1::ClassifyResponse>,
               &Session::Ask<v1::RegressRequest, v1::RegressResponse>});
  }

  void Read() {
    if (choices_.OneIn(2)) {
      v1::GetPointsRequest request;
      request.add_ids(AnyId(choices_));
      return Send<v1::GetPointsResponse>(request,
                                         [&](Served& found, auto& reply) { return found.Get(request, reply); });
    }
    v1::ListPointsRequest request;
    request.set_page_size(choices_.Below(8));
    request.set_page_token(page_token_);
    if (choices_.OneIn(2)) *request.mutable_filter() = AnyFilter(Spec(), choices_);
    Send<v1::ListPointsResponse>(request, [&](Served& found, auto& reply) {
      absl::Status status = found.List(request, reply);
      page_token_ = reply.next_page_token();
      return status;
    });
  }

  void Alter() {
    v1::CollectionSpec spec = Spec();
    v1::UpdateCollectionRequest request;
    if (choices_.OneIn(2)) *request.mutable_metric() = *spec.mutable_metric() = AnyMetric(spec, choices_);
    *request.mutable_index() = AnyIndex(spec, choices_);
    if (choices_.OneIn(4)) request.set_scaling(static_cast<v1::Scaling>(choices_.Below(v1::Scaling_ARRAYSIZE)));
    if (choices_.OneIn(4)) request.set_freeze_fit(!choices_.OneIn(3));
    if (choices_.OneIn(4)) *request.mutable_default_weighting() = AnyWeighting(choices_);
    if (choices_.OneIn(4)) {
      const double weight = OddNumber(choices_);
      if (spec.has_table()) (*request.mutable_column_weights())[spec.table().columns(0).name()] = weight;
      for (size_t i = 0; i < spec.vector().dimensions(); ++i) request.add_vector_weights(i % 2 == 0 ? weight : 1);
    }
    Send<v1::Collection>(request, [&](Served& found, v1::Collection& reply) {
      absl::Status status = found.Alter(request);
      reply = found.Describe().value();
      return status;
    });
  }

  void Build() {
    const auto found = catalog().Find(name_);
    if (!found.ok()) return;
    if (IsTracing()) std::cerr << name_ << ": a build\n";
    choices_.OneIn(2) ? (*found)->Maintain() : RequireOk((*found)->Wait(), "a collection settles");
  }

  void Manage() {
    switch (choices_.Below(8)) {
      case 0:
        return RequireWellWorded(site_.backend().Drop(name_, call_));
      case 1:
        return RequireWellWorded(site_.backend().SetAlias(choices_.Among({"b", "c", "", "a@"}), name_, call_));
      case 2:
        return RequireWellWorded(site_.backend().DeleteAlias(name_, call_));
      case 3:
      case 4:
        return Restart();
      default:
        name_ = catalog().Find("a").ok() ? "b" : "a";
        return Create();
    }
  }

  void Restart() {
    if (IsTracing()) std::cerr << "a restart\n";
    const std::vector<v1::Collection> before = catalog().List("", SIZE_MAX);
    site_.Restart();
    for (const v1::Collection& listed : before) {
      const auto found = catalog().Find(listed.name());
      RequireOk(found.status(), "a collection opens after a restart");
      Require((*found)->snapshot()->count() == listed.point_count(), "a restart keeps the points");
    }
  }

  v1::Validation AnyValidation() {
    v1::Validation validation;
    validation.set_task(static_cast<v1::Task>(choices_.Below(v1::Task_ARRAYSIZE)));
    validation.set_folds(2 + choices_.Below(2));
    if (choices_.OneIn(4)) validation.set_leave_one_out(true);
    if (choices_.OneIn(8)) validation.set_fold_attribute("n");
    validation.set_shared_fit(choices_.OneIn(2));
    return validation;
  }

  v1::ProjectionStep AnyStep() {
    v1::ProjectionStep step;
    step.set_method(static_cast<v1::ProjectionMethod>(1 + choices_.Below(v1::ProjectionMethod_MAX)));
    step.set_components(1 + choices_.Below(2));
    return step;
  }

  void Validate() {
    if (choices_.OneIn(3)) {
      v1::TuneRequest request;
      *request.mutable_validation() = AnyValidation();
      if (choices_.OneIn(2)) request.add_ks(1 + choices_.Below(8));
      if (!choices_.OneIn(4)) *request.add_metrics() = AnyMetric(Spec(), choices_);
      return Learn(request,
                   [&](const Subject& found, const Job& job) { return Tune(found.state.snapshot, request, job); });
    }
    v1::EvaluateRequest request;
    *request.mutable_validation() = AnyValidation();
    *request.mutable_settings()->mutable_weighting() = AnyWeighting(choices_);
    if (choices_.OneIn(4)) *request.add_projection() = AnyStep();
    Learn(request, [&](const Subject& found, const Job& job) { return Evaluate(found.state.snapshot, request, job); });
  }

  template <typename Request>
  void DeriveBy() {
    Request request;
    if constexpr (requires { request.k(); }) request.set_k(1 + choices_.Below(3));
    if constexpr (requires { request.method(); }) request.set_method(static_cast<v1::BalanceMethod>(choices_.Below(3)));
    request.set_destination("b");
    Learn(request,
          [&](const Subject& found, const Job& job) { return knn::Derive(site_.backend(), found, request, job); });
  }

  void Derive() {
    TakeOneOf({&Session::DeriveBy<v1::CondenseRequest>, &Session::DeriveBy<v1::EditRequest>,
               &Session::DeriveBy<v1::BalanceRequest>});
  }

  void Study() { TakeOneOf({&Session::Project, &Session::Project, &Session::Diagnose, &Session::Fill, &Session::Map}); }

  void Project() {
    v1::FitProjectionRequest request;
    for (size_t i = choices_.Among({1, 1, 2, 0}); i > 0; --i) *request.add_steps() = AnyStep();
    request.set_remove(request.steps().empty());
    Learn(request, [&](const Subject& found, const Job& job) { return SetProjection(found, request, job); });
  }

  void Diagnose() {
    v1::DiagnoseRequest request;
    Learn(request, [&](const Subject& found, const Job& job) { return knn::Diagnose(found.state.snapshot, job); });
  }

  void Fill() {
    v1::FillLabelsRequest request;
    *request.mutable_weighting() = AnyWeighting(choices_);
    if (choices_.OneIn(2)) request.set_store_from(0.5);
    const auto send = [](const v1::FillLabelsResponse& message) {
      RequireSendable(message);
      return true;
    };
    Learn(request, [&](const Subject& found, const Job& job) { return FillLabels(found, request, job, send); });
  }

  void Map() {
    v1::MapBoundaryRequest request;
    request.set_resolution(2 + choices_.Below(8));
    if (choices_.OneIn(2)) {
      for (const char* column : {"x0", "x1"}) request.add_columns(column);
    }
    Learn(request,
          [&](const Subject& found, const Job& job) { return MapBoundary(found.state.snapshot, request, job); });
  }

  bool Poll() {
    if (polls_left_ > 0) --polls_left_;
    return polls_left_ == 0;
  }

  Choices choices_;
  Site site_;
  std::string name_ = "a";  // Of the collection that the next call is on.
  std::string page_token_;
  size_t polls_left_ = SIZE_MAX;
  Call call_{.is_cancelled = [this] { return Poll(); }, .deadline = {}, .token = {}};
};

}  // namespace

bool Fuzz(std::string_view input) { return Session(input).Run(); }

std::vector<std::string> Seeds() { return RandomInputs(300, 160); }

}  // namespace knn::fuzz
