// MapBoundary: the labelled points are flattened to a table of two columns, and a grid over that is classified.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/spec.h"
#include "core/learn/dice.h"
#include "core/learn/inputs.h"
#include "core/learn/projection/projection.h"
#include "core/learn/sweep.h"
#include "core/learn/toolbox.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr std::array<uint32_t, 3> kUsualKs = {1, 5, 15};
constexpr size_t kUsualResolution = 200;
constexpr size_t kShownPoints = 1500;
constexpr size_t kBatchCells = size_t{1} << 22;
// The grid reaches this share of the points' range past them.
constexpr double kMargin = 0.05;
constexpr auto kUnsuited = absl::StatusCode::kFailedPrecondition;

// Two values for each example, and a table that measures them.
struct Plane {
  std::array<std::string, 2> names;
  v1::CollectionSpec spec;
  Buffer<double> numbers;
  // The two columns' part of a frozen fit. Without it, the plane is fitted anew.
  std::vector<v1::FeatureFit> frozen = {};
};

// It keeps a metric that means the same in two dimensions.
v1::CollectionSpec PlaneSpec(const v1::Metric& metric, const std::string& x, const std::string& y) {
  v1::CollectionSpec spec;
  spec.mutable_table()->add_columns()->set_name(x);
  spec.mutable_table()->add_columns()->set_name(y);
  const bool carries_over =
      metric.has_manhattan() || metric.has_chebyshev() || metric.has_minkowski() || metric.has_haversine();
  if (carries_over) *spec.mutable_metric() = metric;
  return spec;
}

absl::StatusOr<uint32_t> FindNumbers(const Schema& schema, const std::string& name) {
  if (schema.is_table()) {
    KNN_ASSIGN_OR_RETURN(const uint32_t feature, schema.FindColumn(name));
    if (schema.column(feature).type() != v1::COLUMN_TYPE_NOMINAL) return feature;
    return Invalid("column {} is nominal, and so cannot be an axis", Quote(name));
  }
  for (const uint32_t feature : schema.number_features()) {
    if (FeatureName(schema, feature) == name) return feature;
  }
  return Invalid("unknown dimension {}; they are x0 to x{}", Quote(name), schema.feature_count() - 1);
}

absl::StatusOr<Plane> OfColumns(const Examples& examples, const std::string& x, const std::string& y) {
  const Schema& schema = examples.schema();
  Plane plane{
      .names = {x, y}, .spec = PlaneSpec(schema.spec().metric(), x, y), .numbers = Buffer<double>(2 * examples.size())};
  plane.spec.set_scaling(schema.spec().scaling());
  const v1::Fit& fit = examples.snapshot().space().fit();
  for (int axis = 0; axis < 2; ++axis) {
    KNN_ASSIGN_OR_RETURN(const uint32_t feature, FindNumbers(schema, axis == 0 ? x : y));
    plane.spec.mutable_table()->mutable_columns(axis)->set_weight(schema.weight(feature));
    if (fit.frozen() && !fit.features().empty()) plane.frozen.push_back(fit.features(feature));
    for (uint32_t example = 0; example < examples.size(); ++example) {
      const RowRef ref = examples.ref(example);
      const Rows& rows = examples.snapshot().points(ref).rows;
      plane.numbers[2 * example + axis] =
          schema.is_table() ? rows.numbers_of(ref.row)[schema.slot(feature)] : rows.vector(ref.row)[feature];
    }
  }
  return plane;
}

absl::StatusOr<Plane> OfComponents(const Examples& examples, const Job& job) {
  const Space& own = examples.snapshot().space();
  v1::Metric euclidean;
  euclidean.mutable_euclidean();
  KNN_ASSIGN_OR_RETURN(const auto schema, ExactSchema(own.schema(), euclidean, own.schema().spec().scaling()));
  v1::Fit fit = own.fit();
  if (!fit.has_projection()) {
    ProjectionSteps steps;
    steps.Add()->set_method(v1::PROJECTION_METHOD_PCA);
    steps[0].set_components(2);
    if (!fit.frozen()) fit = FitRows(schema, examples.GatherRows(examples.All()));
    fit.clear_whitening();
    KNN_ASSIGN_OR_RETURN(const v1::ProjectionReport report,
                         LearnProjection(Space(schema, fit), examples, examples.All(), steps, job));
    *fit.mutable_projection() = report.projection();
  }
  const Space space(schema, std::move(fit));
  if (space.axis_count() < 2) return Error(kUnsuited, "the projection has one component; name two columns instead");
  const v1::Projection& projection = space.fit().projection();
  const auto name = [&](int axis) {
    if (projection.coefficients().empty()) return InputsOf(space)[projection.inputs(axis)].name + ", scaled";
    return fmt::format("{}component {}", own.fit().has_projection() ? "" : "principal ", axis + 1);
  };
  Plane plane{.names = {name(0), name(1)},
              .spec = PlaneSpec(own.fit().has_projection() ? own.schema().spec().metric() : euclidean, "x", "y"),
              .numbers = {}};
  plane.spec.set_scaling(v1::SCALING_NONE);
  const Examples::Numbers all = examples.All();
  const size_t size = kBatchCells / space.input_count();
  std::vector<double> position(space.axis_count());
  for (size_t first = 0; first < all.size(); first += size) {
    KNN_RETURN_IF_ERROR(job.Advance(1, 1));
    const Rows rows = examples.GatherRows(std::span(all).subspan(first, std::min(size, all.size() - first)));
    const Embedding embedding(space, rows);
    for (size_t row = 0; row < rows.size; ++row) {
      embedding.Locate(row, position);
      plane.numbers.insert(plane.numbers.end(), position.begin(), position.begin() + 2);
    }
  }
  return plane;
}

// The examples, with the plane's values for features.
absl::StatusOr<Snapshot> Flatten(const Examples& examples, Plane plane) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, ResolveSpec(std::move(plane.spec)));
  const auto schema = std::make_shared<const Schema>(std::move(spec));
  Points points(*schema);
  points.rows.size = examples.size();
  points.rows.numbers = std::move(plane.numbers);
  for (const std::string_view label : examples.labels()) points.labels.dictionary.push_back(label);
  for (uint32_t example = 0; example < examples.size(); ++example) {
    const RowRef ref = examples.ref(example);
    points.ids.push_back(examples.id(example));
    points.labels.codes.push_back(examples.class_of(example));
    points.AppendExtras({}, examples.snapshot().points(ref).weight(ref.row), {});
  }
  v1::Fit fit = FitRows(schema, points.rows);
  if (!plane.frozen.empty()) fit.mutable_features()->Assign(plane.frozen.begin(), plane.frozen.end());
  auto space = std::make_shared<Space>(schema, std::move(fit));
  return Snapshot(std::move(space), std::move(points));
}

void DescribeAxis(const Examples& flat, size_t slot, std::span<const uint32_t> shown, v1::BoundaryMap::Axis& axis) {
  const auto value = [&](uint32_t example) {
    const RowRef ref = flat.ref(example);
    const double number = flat.snapshot().points(ref).rows.numbers_of(ref.row)[slot];
    return std::isnan(number) ? flat.snapshot().space().medians()[slot] : number;
  };
  const auto [lowest, highest] = std::ranges::minmax(flat.All(), {}, value);
  const double range = value(highest) - value(lowest);
  const double margin = kMargin * (range > 0 ? range : std::max(std::abs(value(lowest)), 1.0));
  axis.set_low(value(lowest) - margin);
  axis.set_high(value(highest) + margin);
  for (const uint32_t example : shown) axis.add_values(value(example));
}

absl::Status ClassifyGrid(const Examples& flat, const VoteGrid& grid, const Job& job, v1::BoundaryMap& map) {
  const Voters voters(flat);
  const size_t side = map.resolution();
  const auto middle = [&](const v1::BoundaryMap::Axis& axis, size_t cell) {
    return std::lerp(axis.low(), axis.high(), (static_cast<double>(cell) + 0.5) / static_cast<double>(side));
  };
  for (const uint32_t k : grid.ks) map.add_panels()->set_k(k);
  for (size_t line = 0; line < side; ++line) {
    KNN_RETURN_IF_ERROR(job.Advance(line, side));
    Rows cells(flat.schema());
    cells.size = side;
    for (size_t cell = 0; cell < side; ++cell) {
      cells.numbers.insert(cells.numbers.end(), {middle(map.x(), cell), middle(map.y(), line)});
    }
    KNN_ASSIGN_OR_RETURN(const NeighborLists lists, voters.Find(cells, grid.ks.back(), job));
    const Predictions predictions(voters, lists, grid);
    for (size_t panel = 0; panel < grid.size(); ++panel) {
      for (size_t cell = 0; cell < side; ++cell) {
        map.mutable_panels(panel)->add_classes(
            std::min<uint32_t>(predictions.class_of(panel, cell), map.labels_size()));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<VoteGrid> ReadGrid(const Examples& examples, const v1::MapBoundaryRequest& request) {
  const v1::CollectionSpec& spec = examples.schema().spec();
  VoteGrid grid;
  KNN_ASSIGN_OR_RETURN(grid.weightings.emplace_back(),
                       ChooseWeighting(request.weighting(), spec.default_weighting(), v1::Metric()));
  KNN_ASSIGN_OR_RETURN(grid.ks, ReadKs(request.ks(), limits::kBoundaryPanels));
  if (grid.ks.empty()) {
    std::ranges::copy_if(kUsualKs, std::back_inserter(grid.ks), [&](uint32_t k) { return k <= examples.size(); });
  }
  if (grid.ks.back() <= examples.size()) return grid;
  return Error(kUnsuited, "k is {}, but only {} points have a label", grid.ks.back(), examples.size());
}

}  // namespace

absl::StatusOr<v1::BoundaryMap> MapBoundary(const Snapshot& snapshot, const v1::MapBoundaryRequest& request,
                                            const Job& job) {
  const auto& columns = request.columns();
  if (!columns.empty() && columns.size() != 2)
    return Invalid("there are {} columns; expected 2, or none", columns.size());
  v1::BoundaryMap map;
  map.set_resolution(request.resolution() == 0 ? kUsualResolution : request.resolution());
  if (map.resolution() < 2 || map.resolution() > limits::kBoundaryResolution) {
    return Invalid("resolution is {}; expected 2 to {}", map.resolution(), limits::kBoundaryResolution);
  }
  if (snapshot.schema().feature_count() == 0) {
    return Error(kUnsuited, "{}s have no axes to draw a boundary over", NounFor(snapshot.schema().kind()));
  }
  const Examples examples(snapshot, Examples::Which::kLabeled);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  KNN_ASSIGN_OR_RETURN(const VoteGrid grid, ReadGrid(examples, request));
  KNN_ASSIGN_OR_RETURN(Plane plane, columns.empty() ? OfComponents(examples, job.Part(0, 0.5))
                                                    : OfColumns(examples, columns[0], columns[1]));
  map.mutable_x()->set_name(plane.names[0]);
  map.mutable_y()->set_name(plane.names[1]);
  KNN_ASSIGN_OR_RETURN(Snapshot flattened, Flatten(examples, std::move(plane)));
  const Examples flat(std::move(flattened), Examples::Which::kLabeled);

  const Examples::Numbers shown = Dice(0).Sample(flat.All(), kShownPoints);
  DescribeAxis(flat, 0, shown, *map.mutable_x());
  DescribeAxis(flat, 1, shown, *map.mutable_y());
  for (const std::string_view label : flat.labels()) map.add_labels(std::string(label));
  for (const uint32_t example : shown) map.add_point_classes(flat.class_of(example));
  KNN_RETURN_IF_ERROR(ClassifyGrid(flat, grid, job.Part(0.5, 1, "classifying"), map));
  return map;
}

}  // namespace knn
