#include "core/search/lsh/shape_choice.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/features/lsh_spec.h"
#include "core/search/trial.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr size_t kCases = 24;
constexpr size_t kSampledRows = 1024;
constexpr size_t kNearRank = 10;
// At this many tables, memory counts as much as work does.
constexpr double kDearTables = 400;

// The given value, or all the candidates.
template <typename T>
std::vector<T> Options(T given, std::vector<T> candidates) {
  return given != 0 ? std::vector{given} : std::move(candidates);
}

// The work of the lookups, the rows and the scans of an average query, by the theory.
double WorkOf(const LengthProfile& profile, const LshShape& shape, const ProbePlan& plan,
              const v1::Index::Lsh& settings, double row_work, double rows) {
  const double unit = shape.family.unit();
  const double gain = -std::log1p(-(settings.has_recall() ? settings.recall() : kDefaultRecall));
  const size_t most =
      shape.tables * std::min<size_t>(plan.probes().size(), settings.probes() > 0 ? settings.probes() : SIZE_MAX);
  const auto needed = [&](double near) { return plan.LookupsFor(gain, shape.tables, near / unit); };
  double work = 0;
  for (const LengthProfile::Case& sample : profile.cases) {
    const size_t lookups = settings.probes() > 0 ? most : std::min(needed(sample.near), most);
    work += static_cast<double>(lookups * LshFinder::kLookupWork);
    for (const LengthProfile::Band& band : sample.bands) {
      const double times = plan.Gain(lookups, shape.tables, band.length / unit);
      work += band.rows * (times * LshFinder::kEntryWork - std::expm1(-times) * row_work);
    }
  }
  // Scans are too rare and too dear to be judged by the cases. One is counted at the price of rows that were picked one
  // by one, or the tables would never be used.
  const auto scans = profile.nears.end() -
                     std::ranges::partition_point(profile.nears, [&](double near) { return needed(near) <= most; });
  return work / static_cast<double>(profile.cases.size()) +
         static_cast<double>(scans) / static_cast<double>(profile.nears.size()) * rows * row_work;
}

}  // namespace

LengthProfile::LengthProfile(const Embedding& rows, const Examiner& examiner) {
  std::vector<uint32_t> sample;
  for (const RowRef ref : Spread(rows.size(), std::min(kSampledRows, rows.size()))) sample.push_back(ref.row);
  const double weight = static_cast<double>(rows.size()) / static_cast<double>(sample.size());
  std::vector<double> fars;
  std::vector<double> distances(sample.size());
  Buffer<double> scratch;
  const Space& space = rows.space();
  for (size_t i = 0; i < examiner.asks().size(); ++i)
    nears.push_back(space.LengthOf(examiner.DistanceOf(i, kNearRank)));
  for (const RowRef ref : Spread(nears.size(), std::min(kCases, nears.size()))) {
    rows.Measure(examiner.asks()[ref.row].query, sample, distances.data(), scratch);
    std::ranges::sort(distances);
    fars.push_back(space.LengthOf(distances[distances.size() / 2]));
    Case& one = cases.emplace_back(Case{.near = nears[ref.row], .bands = {}});
    // The near bands are narrow, as they hold most of what collides. The nearest row may be the query itself.
    for (size_t first = 1; first < distances.size();) {
      const size_t end = std::min(first + 1 + first / 2, distances.size());
      one.bands.push_back(
          {space.LengthOf(distances[(first + end - 1) / 2]), weight * static_cast<double>(end - first)});
      first = end;
    }
  }
  std::ranges::sort(nears);
  std::ranges::sort(fars);
  near = nears[nears.size() / 2];
  far = fars[fars.size() / 2];
}

LshShape ChooseShape(const Embedding& rows, const v1::Index::Lsh& settings, const LengthProfile& profile,
                     uint64_t row_work) {
  const Space& space = rows.space();
  const Family any(space, 1);
  // Where most points have ten twins, any width that keeps others apart will do.
  const double scale = std::min(profile.near > 0  ? profile.near
                                : profile.far > 0 ? profile.far / 16
                                                  : 1,
                                limits::kMagnitude);
  std::vector<double> widths = {1};
  if (any.has_width()) {
    widths = Options(space.LengthOf(settings.width()),
                     {1.5 * scale, 2 * scale, 3 * scale, 4 * scale, 6 * scale, 9 * scale, 14 * scale, 24 * scale});
  }
  std::optional<LshShape> best;
  double least = std::numeric_limits<double>::infinity();
  for (const size_t hashes :
       Options<size_t>(settings.hashes(), {1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 40, 48, 64})) {
    const ProbePlan plan(any, hashes);
    for (const size_t tables :
         Options<size_t>(settings.tables(), {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384})) {
      if (best && !CheckLshMemory(hashes, tables, rows.size(), space.axis_count()).ok()) break;
      for (const double width : widths) {
        const LshShape shape{.family = Family(space, width), .hashes = hashes, .tables = tables};
        double work =
            WorkOf(profile, shape, plan, settings, static_cast<double>(row_work), static_cast<double>(rows.size())) +
            static_cast<double>(hashes * tables) * Hasher::WorkOf(any, rows);
        work *= 1 + static_cast<double>(tables) / kDearTables;
        if (!best || work < least) best = shape;
        least = std::min(least, work);
      }
    }
  }
  return *best;
}

}  // namespace knn
