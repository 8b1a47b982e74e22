#include "core/learn/projection/projection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/learn/dice.h"
#include "core/learn/inputs.h"
#include "core/learn/projection/linear.h"
#include "core/learn/projection/nca.h"
#include "core/learn/projection/selection.h"
#include "core/learn/toolbox.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

using Eigen::MatrixXd;
constexpr auto kUnsuited = absl::StatusCode::kFailedPrecondition;

const char* NameOf(v1::ProjectionMethod method) {
  switch (method) {
    case v1::PROJECTION_METHOD_MUTUAL_INFORMATION:
      return "mutual information";
    case v1::PROJECTION_METHOD_CHI_SQUARED:
      return "chi-squared";
    case v1::PROJECTION_METHOD_LDA:
      return "LDA";
    case v1::PROJECTION_METHOD_NCA:
      return "NCA";
    default:
      return "PCA";
  }
}

// The examples to learn from, and what each teaches.
struct Lesson {
  Examples::Numbers examples;
  std::vector<uint32_t> classes;  // Numbered without gaps. Targets are binned, and under PCA alone it is empty.
};

absl::StatusOr<Lesson> PlanLesson(const Examples& examples, Examples::Numbers chosen, const ProjectionSteps& steps,
                                  size_t inputs) {
  const auto has_label = [&](uint32_t one) {
    return examples.class_of(one) != Examples::kNone && !examples.has_predicted_label(one);
  };
  std::erase_if(chosen, [&](uint32_t one) { return examples.is_synthetic(one); });
  const bool supervised = IsSupervised(steps);
  const bool by_labels = std::ranges::any_of(chosen, has_label);
  for (const v1::ProjectionStep& step : steps) {
    if (by_labels || step.method() == v1::PROJECTION_METHOD_PCA) continue;
    if (step.method() != v1::PROJECTION_METHOD_MUTUAL_INFORMATION) {
      return Error(kUnsuited, "{} learns from labels, and no point has a label", NameOf(step.method()));
    }
  }
  if (supervised) {
    std::erase_if(chosen, [&](uint32_t one) { return by_labels ? !has_label(one) : examples.targets(one).empty(); });
    if (chosen.empty()) return Error(kUnsuited, "mutual information needs labels or targets, and no point has either");
  }
  if (chosen.size() < 2) return Error(kUnsuited, "a projection needs 2 points, and there are {}", chosen.size());

  Lesson lesson{.examples = Dice(0).Sample(std::move(chosen), limits::kLearnedCells / inputs), .classes = {}};
  if (!supervised) return lesson;
  std::vector<double> values;
  for (const uint32_t one : lesson.examples)
    values.push_back(by_labels ? examples.class_of(one) : examples.targets(one)[0]);
  lesson.classes = Bin(values, by_labels ? values.size() : BinCount(values.size()));
  if (std::ranges::max(lesson.classes) > 0) return lesson;
  if (!by_labels) return Error(kUnsuited, "every target is {}, so there is nothing to learn", values[0]);
  return Error(kUnsuited, "the only class is {}, so there is nothing to learn",
               Quote(examples.labels()[examples.class_of(lesson.examples[0])]));
}

absl::Status CheckComponents(const v1::ProjectionStep& step, size_t inputs) {
  if (step.components() <= inputs) return absl::OkStatus();
  return Invalid("{} is asked for {} components, but has only {} inputs", NameOf(step.method()), step.components(),
                 inputs);
}

// Scores every input, and keeps the best.
absl::Status Select(const Space& space, const Examples& examples, const Lesson& lesson, const v1::ProjectionStep& step,
                    const Job& job, v1::ProjectionReport& report) {
  const size_t inputs = space.input_count();
  KNN_RETURN_IF_ERROR(CheckComponents(step, inputs));
  const Buffer<double> values = ReadInputs(space, examples, lesson.examples, /*scaled=*/false);
  const bool counts = step.method() == v1::PROJECTION_METHOD_CHI_SQUARED;
  const size_t negative =
      counts ? std::ranges::find_if(values, [](double value) { return value < 0; }) - values.begin() : values.size();
  if (negative < values.size()) {
    return Error(kUnsuited, "chi-squared takes no negative value, but {} is {} in point {}; use mutual information",
                 Quote(report.input_names(negative % inputs)), values[negative],
                 Quote(examples.id(lesson.examples[negative / inputs])));
  }
  std::vector<double> scores =
      counts ? ChiSquared(values, lesson.classes) : MutualInformation(values, lesson.classes, job);
  KNN_RETURN_IF_ERROR(job.Advance(1, 1));
  // An input that plays no part in distances would be a component of zeros.
  for (size_t input = 0; input < inputs; ++input) scores[input] = space.input_scales()[input] == 0 ? 0 : scores[input];
  report.mutable_input_scores()->Add(scores.begin(), scores.end());
  auto& kept = *report.mutable_projection()->mutable_inputs();
  std::stable_sort(kept.begin(), kept.end(), [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
  kept.Truncate(step.components() > 0 ? step.components() : (inputs + 1) / 2);
  std::sort(kept.begin(), kept.end());
  return absl::OkStatus();
}

absl::StatusOr<LinearMap> LearnMap(const MatrixXd& points, const Lesson& lesson, const v1::ProjectionStep& step,
                                   const Job& job) {
  KNN_RETURN_IF_ERROR(CheckComponents(step, points.rows()));
  if (step.method() == v1::PROJECTION_METHOD_PCA) return Pca(points, step.components(), job);
  if (step.method() == v1::PROJECTION_METHOD_LDA) return Lda(points, lesson.classes, step.components(), job);
  return Nca(points, lesson.classes, step.components() > 0 ? step.components() : points.rows(), job);
}

absl::Status CheckSize(size_t inputs, size_t components) {
  if (inputs > limits::kProjectedInputs) {
    return Error(kUnsuited, "PCA, LDA and NCA take up to {} inputs, and there are {}; select some first",
                 limits::kProjectedInputs, inputs);
  }
  if (inputs * components <= limits::kProjectionCoefficients) return absl::OkStatus();
  return Error(kUnsuited, "{} components of {} inputs are over the limit of {} coefficients; ask for up to {}",
               components, inputs, limits::kProjectionCoefficients, limits::kProjectionCoefficients / inputs);
}

// Learns the steps from `first` on, and multiplies them into one matrix.
absl::Status Combine(const Space& space, const Examples& examples, const Lesson& lesson, int first, const Job& job,
                     v1::ProjectionReport& report) {
  v1::Projection& projection = *report.mutable_projection();
  const ProjectionSteps& steps = projection.steps();
  const std::vector<uint32_t> inputs(projection.inputs().begin(), projection.inputs().end());
  const bool keeps_all =
      steps.size() == first + 1 && steps[first].method() == v1::PROJECTION_METHOD_NCA && steps[first].components() == 0;
  const size_t asked = keeps_all ? inputs.size() : std::min<size_t>(steps.rbegin()->components(), inputs.size());
  KNN_RETURN_IF_ERROR(CheckSize(inputs.size(), asked));

  MatrixXd points = Eigen::Map<const MatrixXd>(ReadInputs(space, examples, lesson.examples, /*scaled=*/true).data(),
                                               space.input_count(), lesson.examples.size())(inputs, Eigen::all);
  const Eigen::VectorXd means = points.rowwise().mean();
  points.colwise() -= means;
  MatrixXd matrix;
  for (int i = first; i < steps.size(); ++i) {
    const double reach = points.cwiseAbs().maxCoeff();
    if (!(reach >= 1 / limits::kMagnitude))
      return Error(kUnsuited, "the points do not vary, so there is nothing to learn");
    // In units near their reach, no sum of squares overflows or underflows.
    const double per_unit = std::ldexp(1.0, -std::ilogb(reach));
    points *= per_unit;
    const Job step = job.Step(i - first, steps.size() - first, fmt::format("learning {}", NameOf(steps[i].method())));
    KNN_ASSIGN_OR_RETURN(LinearMap map, LearnMap(points, lesson, steps[i], step));
    // A rotation keeps the points' own units, and the other methods set new ones.
    const double unit = steps[i].method() == v1::PROJECTION_METHOD_PCA ? 1 / per_unit : 1;
    if (i + 1 < steps.size()) points = unit * map.matrix * points;
    map.matrix *= unit * per_unit;
    matrix = i == first ? map.matrix : MatrixXd(map.matrix * matrix);
    report.mutable_variance_shares()->Assign(map.shares.begin(), map.shares.end());
  }
  KNN_RETURN_IF_ERROR(CheckSize(inputs.size(), matrix.rows()));
  for (const double mean : means) projection.add_means(std::clamp(mean, -limits::kMagnitude, limits::kMagnitude));
  projection.mutable_coefficients()->Add(matrix.data(), matrix.data() + matrix.size());
  return absl::OkStatus();
}

}  // namespace

bool IsSupervised(const ProjectionSteps& steps) {
  return std::any_of(steps.begin(), steps.end(),
                     [](const v1::ProjectionStep& step) { return step.method() != v1::PROJECTION_METHOD_PCA; });
}

absl::StatusOr<v1::ProjectionReport> LearnProjection(const Space& space, const Examples& examples,
                                                     Examples::Numbers chosen, const ProjectionSteps& steps,
                                                     const Job& job) {
  KNN_ASSIGN_OR_RETURN(const Lesson lesson, PlanLesson(examples, std::move(chosen), steps, space.input_count()));
  v1::ProjectionReport report;
  report.set_point_count(lesson.examples.size());
  v1::Projection& projection = *report.mutable_projection();
  *projection.mutable_steps() = steps;
  for (Input& input : InputsOf(space)) {
    projection.add_inputs(report.input_names_size());
    report.add_input_names(std::move(input.name));
  }
  const int selections = Selects(steps[0].method()) ? 1 : 0;
  const double share = static_cast<double>(selections) / steps.size();
  if (selections > 0)
    KNN_RETURN_IF_ERROR(Select(space, examples, lesson, steps[0], job.Part(0, share, "selecting"), report));
  if (selections < steps.size())
    KNN_RETURN_IF_ERROR(Combine(space, examples, lesson, selections, job.Part(share, 1), report));
  if (const absl::Status status = CheckProjection(space.schema(), projection, space.input_count()); !status.ok()) {
    return Error(kUnsuited, "the values are too extreme to project; scale them ({})", std::string(status.message()));
  }
  report.set_component_count(ComponentCount(projection));
  return report;
}

absl::StatusOr<Projected> FitProjection(const Snapshot& snapshot, const v1::FitProjectionRequest& request,
                                        const Job& job) {
  const std::shared_ptr<const Schema>& schema = snapshot.space().shared_schema();
  KNN_RETURN_IF_ERROR(CheckSteps(*schema, request.steps()));
  const Examples examples(snapshot, Examples::Which::kAll);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  const Examples::Numbers real = examples.Where([&](uint32_t example) { return !examples.is_synthetic(example); });
  if (real.empty()) return Error(kUnsuited, "every point is synthetic");
  Projected out{.fit = FitRows(schema, examples.GatherRows(real)), .report = {}};
  KNN_ASSIGN_OR_RETURN(out.report, LearnProjection(Space(schema, out.fit), examples, real, request.steps(), job));
  *out.fit.mutable_projection() = out.report.projection();
  return out;
}

}  // namespace knn
