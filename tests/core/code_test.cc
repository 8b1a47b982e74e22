// The scan of byte codes: that its bounds hold on hard data, and that it gives a brute force's answers.
#include <numeric>

#include "core/index/code_table.h"
#include "core/index/projection.h"
#include "tests/core/index_suite.h"

namespace knn::testing {
namespace {

constexpr std::array kShapes = {Shape::kGaussian, Shape::kGrid, Shape::kLargeOffset, Shape::kHeavyTails,
                                Shape::kOutliers, Shape::kTiny, Shape::kHuge,        Shape::kFarClusters};

class CodeTest : public IndexSuite {
 protected:
  // A few values, each copied to many axes with a little noise, so that a short prefix holds most of a row.
  v1::Point Correlated(const std::string& id, Shape shape, size_t dimensions) {
    const v1::Point few = RandomVector(id, shape, 6, random_);
    std::vector<float> values(dimensions);
    std::uniform_real_distribution<float> noise(0.98F, 1);
    for (size_t i = 0; i < dimensions; ++i) values[i] = few.vector().values(i % 6) * noise(random_);
    return VectorPoint(id, values);
  }

  // Padded rows, of which every seventh repeats the one before. Under dot, queries are of length 1 at most.
  Matrix Draw(Shape shape, size_t axes, size_t count, bool as_queries) {
    Matrix rows{.axes = PaddedAxes(axes), .values = Buffer<float>(count * PaddedAxes(axes), 0)};
    v1::Point point;
    for (size_t row = 0; row < count; ++row) {
      if (row % 7 != 6) point = row % 2 == 0 ? RandomVector("", shape, axes, random_) : Correlated("", shape, axes);
      long double squares = 1e-100L;
      for (const long double value : point.vector().values()) squares += value * value;
      for (size_t axis = 0; const float value : point.vector().values()) {
        rows.values[row * rows.axes + axis++] =
            as_queries && norm_ == Norm::kDot ? 0.999L * value / std::sqrt(squares) : value;
      }
    }
    return rows;
  }

  long double TrueLength(const float* a, const float* b, size_t axes) const {
    long double total = 0;
    for (size_t i = 0; i < axes; ++i) {
      const long double gap = std::abs(static_cast<long double>(a[i]) - b[i]);
      total = norm_ == Norm::kMax   ? std::max(total, gap)
              : norm_ == Norm::kDot ? total - static_cast<long double>(a[i]) * b[i]
                                    : total + (norm_ == Norm::kL2 ? gap * gap : gap);
    }
    return norm_ == Norm::kL2 ? std::sqrt(total) : total;
  }

  double LengthOf(const CodeHit& hit) const {
    return norm_ == Norm::kL2 ? std::sqrt(std::max(hit.score, 0.0F)) : hit.score;
  }

  // With no limit, every row is a hit.
  void ScanAll(const CodeBlocks& blocks, size_t rows, CodeProbe& probe) const {
    probe.limit = INFINITY;
    probe.blocks = (1 << blocks.block_count()) - 1;
    blocks.Scan(CodeKernelsFor(norm_), 0, RowMask(rows, [](size_t) { return true; }), {&probe, 1});
    ASSERT_EQ(probe.hits.size(), rows);
  }

  const Norm norm_ = TraitsOf(VectorSpec(1).metric()).ruler.norm;
};

using BoundTest = CodeTest;

TEST_P(BoundTest, CodesBoundTheTrueLengthFromBothSides) {
  for (const Shape shape : kShapes) {
    for (const size_t axes : {3, 70, 1000}) {
      SCOPED_TRACE(::testing::Message() << "shape " << static_cast<int>(shape) << ", " << axes << " axes");
      const Matrix rows = Draw(shape, axes, 70, /*as_queries=*/false);
      Matrix queries = Draw(shape, axes, 5, /*as_queries=*/true);
      if (norm_ != Norm::kDot) std::copy_n(rows.row(5), rows.axes, queries.values.begin());
      CodeTable table(Quantizer(norm_, axes, 0, Draw(shape, axes, 32, /*as_queries=*/false)), rows.size());
      for (size_t row = 0; row < rows.size(); ++row) table.Set(row, rows.row(row), 0);
      const CodeBlocks blocks(table, /*shuffled=*/true);
      for (size_t query = 0; query < queries.size(); ++query) {
        Buffer<uint32_t> quads(rows.axes / 4);
        CodeProbe probe;
        const float excess = table.quantizer().EncodeQuery(queries.row(query), 0, quads.data(), probe);
        ScanAll(blocks, rows.size(), probe);
        if (CodeProbe scanned = probe; !table.quantizer().has_grid())
          table.Rescan(CodeKernelsFor(norm_), scanned, probe);
        for (const CodeHit& hit : probe.hits) {
          const long double length = TrueLength(queries.row(query), rows.row(hit.row), axes);
          ASSERT_FALSE(LengthOf(hit) - hit.error > length) << hit.row;
          ASSERT_FALSE(LengthOf(hit) + hit.error + excess + blocks.excess(hit.row) < length) << hit.row;
          ASSERT_TRUE(shape != Shape::kGaussian || axes != 70 || hit.error < 2);
        }
      }
    }
  }
}

using PrefixTest = CodeTest;

TEST_P(PrefixTest, ACodedPrefixNeverExceedsTheTrueLength) {
  constexpr size_t kAxes = 150;
  constexpr size_t kSize = 64;
  for (const Shape shape : kShapes) {
    SCOPED_TRACE(static_cast<int>(shape));
    const Matrix rows = Draw(shape, kAxes, 96, /*as_queries=*/false);
    const Matrix queries = norm_ == Norm::kDot ? Draw(shape, kAxes, 20, /*as_queries=*/true) : rows;
    const Projection projection(rows, kSize, 0);
    for (const size_t size : {size_t{32}, kSize}) {
      Buffer<float> prefix(kSize);
      const auto write_prefix = [&](const float* row) {
        Buffer<float> parts(kSize);
        double squares = 0;
        projection.Project(row, 1, parts.data(), &squares);
        return projection.WritePrefix(parts.data(), squares, size, prefix.data());
      };
      CodeTable table(Quantizer(norm_, size, 0, rows), rows.size());
      for (size_t row = 0; row < rows.size(); ++row) table.Set(row, prefix.data(), write_prefix(rows.row(row)));
      const CodeBlocks blocks(table, /*shuffled=*/true);
      size_t useful = 0;
      for (size_t query = 0; query < 20; ++query) {
        Buffer<uint32_t> quads(kSize / 4);
        CodeProbe probe;
        table.quantizer().EncodeQuery(prefix.data(), write_prefix(queries.row(query)), quads.data(), probe);
        ScanAll(blocks, rows.size(), probe);
        for (const CodeHit& hit : probe.hits) {
          const long double length = TrueLength(queries.row(query), rows.row(hit.row), kAxes);
          ASSERT_FALSE(LengthOf(hit) - hit.error > length) << hit.row;
          useful += LengthOf(hit) - hit.error > length - 1 ? 1 : 0;
        }
      }
      EXPECT_TRUE(shape != Shape::kGaussian || useful > 300) << useful;
    }
  }
}

using ScanTest = CodeTest;

TEST_P(ScanTest, MatchesBruteForceOnHardVectors) {
  for (const Shape shape : kShapes) {
    SCOPED_TRACE(static_cast<int>(shape));
    const auto make = [&](const std::string& id) { return RandomVector(id, shape, 67, random_); };
    std::vector<v1::Point> points = Some(300, make);
    for (size_t i = 0; i < 20; ++i) *points[i].mutable_vector() = points.back().vector();
    std::vector<v1::Point> queries = Some(10, make);
    queries.push_back(points[0]);
    queries.push_back(VectorPoint("", std::vector<float>(67, 0)));
    Rig rig(VectorSpec(67));
    rig.Upsert(points);
    // The tail is coded whether or not that prunes.
    Check(rig, Oracle(VectorSpec(67), points), queries);
    EXPECT_LT(rig.collection().snapshot()->bytes(), points.size() * 67 * 6);
  }
}

TEST_P(ScanTest, MatchesBruteForceAcrossSegmentsDeletesAndFilters) {
  CheckLifeCycle(VectorSpec(70, v1::SCALING_Z_SCORE), 2200,
                 [&](const std::string& id) { return RandomVector(id, Shape::kGaussian, 70, random_); });
}

// Enough rows for a prefix, sorted so that each is nearer to the first query than those before.
TEST_P(ScanTest, PrunesCorrelatedRowsWithinTheMemoryBudget) {
  constexpr size_t kRows = 12'000;
  constexpr size_t kAxes = 200;
  std::vector<v1::Point> points =
      Some(kRows, [&](const std::string& id) { return Correlated(id, Shape::kGaussian, kAxes); });
  std::ranges::sort(points, {}, [](const v1::Point& point) { return point.vector().values(0); });
  for (size_t i = 0; i < kRows; ++i) points[i].set_id(std::to_string(100'000 + i));
  points[77] = VectorPoint(points[77].id(), std::vector<float>(kAxes, 1e30F));
  Rig rig(VectorSpec(kAxes));
  rig.Upsert(points);
  rig.Settle();
  std::vector<v1::Point> queries =
      Some(12, [&](const std::string& id) { return Correlated(id, Shape::kGaussian, kAxes); });
  queries[0] = points.back();
  const Oracle oracle(VectorSpec(kAxes), points);
  const auto hits = rig.Search(queries, {.k = 10});
  EXPECT_LT(rig.rows_refined(), queries.size() * 100);
  for (size_t i = 0; i < queries.size(); ++i) {
    ASSERT_TRUE(i > 3 || oracle.Confirms(queries[i], 10, hits[i]));
    ASSERT_EQ(rig.Search(queries[i], 10), hits[i]);
  }
  EXPECT_TRUE(oracle.Confirms(points[77], 3, rig.Search(points[77], 3)));
  const size_t coded = rig.collection().snapshot()->views()[0].segment().finder().bytes();
  EXPECT_LT(coded, 2 * kRows * kAxes);
  const bool has_prefix = coded > kRows * PaddedAxes(kAxes);
  EXPECT_EQ(has_prefix, norm_ == Norm::kL2 || norm_ == Norm::kDot);
}

INSTANTIATE_TEST_SUITE_P(All, BoundTest, Under({"euclidean {}", "manhattan {}", "chebyshev {}", "dot {}"}, {"flat"}),
                         CaseName);
INSTANTIATE_TEST_SUITE_P(All, PrefixTest, Under({"euclidean {}", "dot {}"}, {"flat"}), CaseName);
INSTANTIATE_TEST_SUITE_P(All, ScanTest,
                         Under({"euclidean {}", "manhattan {}", "chebyshev {}", "dot {}", "cosine {}"}, {"flat"}),
                         CaseName);

}  // namespace
}  // namespace knn::testing
