#include "core/search/lsh/build.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/search/lsh/shape_choice.h"
#include "core/search/scan_choice.h"
#include "core/search/trial.h"

namespace knn {
namespace {

constexpr size_t kFewestRows = 256;
constexpr size_t kReportedK = 10;
constexpr size_t kCurvePoints = 12;
constexpr std::array kFactors = {1.0, 1.15, 1.35, 1.7, 2.4, 5.0};
// The recall measured must be this many standard errors above the target.
constexpr double kDoubts = 1.5;

// The theory speaks of hash functions on average, and these may be worse than that. If they seem better, the effort is
// kept all the same: held-out points with twins are easier than new queries, and a filter moves neighbours farther off.
LshFinder::Factors Calibrate(const LshFinder& finder, const Examiner& examiner, double target, size_t rows) {
  LshFinder::Factors factors = {1, 1, 1};
  for (size_t i = 0; const size_t k : LshFinder::kCalibratedKs) {
    const auto falls_short = [&](double factor) {
      const Examiner::Result result = examiner.Examine(finder, k, 1 - std::pow(1 - target, factor));
      return result.recall - kDoubts * result.doubt < target;
    };
    factors[i] = LshFinder::IsScanned(k, examiner.searched(), rows)
                     ? factors[i - 1]
                     : *std::find_if_not(kFactors.begin(), kFactors.end() - 1, falls_short);
    ++i;
  }
  return factors;
}

v1::LshReport::Chance ChanceAt(const Space& space, const LshShape& shape, double length) {
  v1::LshReport::Chance chance;
  chance.set_distance(space.DistanceOfLength(length));
  chance.set_collision(shape.family.Collision(length / shape.family.unit()));
  chance.set_found(1 - std::pow(1 - std::pow(chance.collision(), shape.hashes), shape.tables));
  return chance;
}

v1::LshReport Describe(const Embedding& rows, const LshShape& shape, const LengthProfile& profile,
                       const LshFinder& finder) {
  const Space& space = rows.space();
  v1::LshReport report;
  report.set_family(shape.family.name());
  report.set_hashes(shape.hashes);
  report.set_tables(shape.tables);
  if (shape.family.has_width()) report.set_width(space.DistanceOfLength(shape.family.unit()));
  *report.mutable_near() = ChanceAt(space, shape, profile.near);
  *report.mutable_far() = ChanceAt(space, shape, profile.far);
  // Two thirds of the curve lie before the point between the two, as that is where it falls.
  const double middle = profile.near > 0 ? std::sqrt(profile.near * profile.far) : profile.far / 2;
  const double last = shape.family.kind() == Family::Kind::kMinHash ? 1 : 1.25 * profile.far;
  for (size_t i = 0; i <= (last > 0 ? kCurvePoints : 0); ++i) {
    const double thirds = 3.0 * static_cast<double>(i) / kCurvePoints;
    *report.add_curve() =
        ChanceAt(space, shape, thirds < 2 ? middle * thirds / 2 : std::lerp(middle, last, thirds - 2));
  }
  size_t buckets = 0;
  for (const HashTable& table : finder.tables()) {
    buckets += table.sizes().buckets;
    report.set_largest_bucket_size(std::max<uint64_t>(report.largest_bucket_size(), table.sizes().largest));
  }
  report.set_bucket_count(static_cast<double>(buckets) / static_cast<double>(shape.tables));
  report.set_mean_bucket_size(static_cast<double>(rows.size()) / report.bucket_count());
  report.set_table_bytes(finder.table_bytes());
  return report;
}

}  // namespace

BuiltFinder BuildLsh(const Embedding& given, IndexChoice& choice) {
  if (given.size() < kFewestRows) {
    choice = {.index = v1::Index::kFlat, .reason = "there are too few points to hash"};
    return BuildQuickScan(given);
  }
  // The scan's order keeps near rows together, which helps the tables' rows too.
  BuiltFinder scan = BuildScan(given);
  const double scan_work = CountWork(*scan.finder, given);
  const Rows ordered = Rows::Gather(given.space().schema(), std::array{&given.rows()}, RefsOf(scan.order));
  const Embedding rows(given.space(), scan.order.empty() ? given.rows() : ordered);
  const v1::Index::Lsh& settings = rows.space().schema().spec().index().lsh();
  const Examiner examiner(rows, *scan.finder);
  const LengthProfile profile(rows, examiner);
  std::unique_ptr<const Screen> screen = Screen::Build(rows);
  const LshShape shape = ChooseShape(rows, settings, profile, screen->row_work());
  auto finder = std::make_unique<LshFinder>(rows, settings, shape, std::move(screen), std::move(scan.finder));
  if (settings.has_recall()) finder->set_factors(Calibrate(*finder, examiner, settings.recall(), rows.size()));

  const Examiner::Result result = examiner.Examine(*finder, kReportedK, std::nullopt);
  const auto per_query = [&](uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(examiner.asks().size());
  };
  v1::LshReport& report = choice.lsh.emplace(Describe(rows, shape, profile, *finder));
  report.set_probes(per_query(result.effort.lookups) / static_cast<double>(shape.tables));
  report.set_considered_share(
      std::min(per_query(result.effort.distances) / static_cast<double>(examiner.searched()), 1.0));
  report.set_scanned_share(per_query(result.effort.scans));
  report.set_scan_is_faster(scan_work < per_query(result.effort.work));
  choice.recall = result.recall;
  return {.finder = std::move(finder), .order = std::move(scan.order)};
}

}  // namespace knn
