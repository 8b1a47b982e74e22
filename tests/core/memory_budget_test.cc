#include "core/collection/memory_budget.h"

#include <future>

#include "knn/v1/limits.h"
#include "tests/core/rig.h"

namespace knn::testing {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

bool Always() { return true; }

// Of its 1,600 MiB, 160 are the base, 100 the margin and 200 for calls, which leaves 1,140 to collections.
class MemoryBudgetTest : public ::testing::Test {
 protected:
  std::atomic<size_t> resident_ = 0;
  MemoryBudget budget_{1600 * kMiB, [this] { return resident_.load(); }};
  MemoryBudget::Account a_{&budget_};
  MemoryBudget::Account b_{&budget_};
};

TEST_F(MemoryBudgetTest, GrowthLeavesRoomForTheLargestBuildAlone) {
  a_.Set({.kept = 300 * kMiB, .build = 500 * kMiB});
  EXPECT_EQ(budget_.committed(), 1260 * kMiB);
  EXPECT_FALSE(b_.GrowTo({.kept = 341 * kMiB, .build = 0}).ok());
  EXPECT_FALSE(b_.GrowTo({.kept = 300 * kMiB, .build = 541 * kMiB}).ok());
  const auto growth = b_.GrowTo({.kept = 340 * kMiB, .build = 500 * kMiB});
  EXPECT_TRUE(growth.ok());
  EXPECT_TRUE(absl::IsResourceExhausted(a_.GrowTo({.kept = 301 * kMiB, .build = 0}).status()));
  EXPECT_TRUE(budget_.Reserve(200 * kMiB).ok());
  EXPECT_FALSE(budget_.Reserve(201 * kMiB).ok());
}

TEST_F(MemoryBudgetTest, WhatIsResidentCountsUnlessABuildExplainsIt) {
  a_.Set({.kept = 100 * kMiB, .build = 500 * kMiB});
  resident_ = 800 * kMiB;
  EXPECT_FALSE(b_.GrowTo({.kept = kMiB, .build = 0}).ok());
  const auto room = a_.AwaitBuild(nullptr);
  EXPECT_TRUE(b_.GrowTo({.kept = 500 * kMiB, .build = 0}).ok());
}

TEST_F(MemoryBudgetTest, BuildsThatDoNotFitTogetherTakeTurnsAndCallInLoans) {
  a_.Set({.kept = 300 * kMiB, .build = 500 * kMiB});
  b_.Set({.kept = 300 * kMiB, .build = 500 * kMiB});
  std::optional<MemoryBudget::Claim> first = a_.AwaitBuild(Always);
  ASSERT_TRUE(first);
  EXPECT_FALSE(b_.AwaitBuild(Always));
  EXPECT_FALSE(budget_.Borrow(600 * kMiB).ok());
  first.reset();

  std::optional<MemoryBudget::Claim> loan = budget_.Borrow(600 * kMiB).value();
  EXPECT_FALSE(budget_.IsShort(0));
  auto second = std::async(std::launch::async, [&] { return b_.AwaitBuild(nullptr).has_value(); });
  while (!budget_.IsShort(0)) std::this_thread::yield();
  loan.reset();
  EXPECT_TRUE(second.get());
}

TEST_F(MemoryBudgetTest, OverTheLimitACollectionStillAnswersRetriesShrinksAndSettles) {
  const v1::CollectionSpec spec = Text{"vector { dimensions: 1 }"};
  Rig rig(spec, {.background = false, .memory = &budget_});
  const std::vector<v1::Point> points = {VectorPoint("a", {1}), VectorPoint("b", {2})};
  rig.Upsert(points, "once");
  resident_ = 1600 * kMiB;
  EXPECT_EQ(rig.Upsert(points, "once").inserted_count(), 2);
  EXPECT_TRUE(absl::IsResourceExhausted(rig.TryUpsert(UpsertOf(points, "twice")).status()));
  v1::UpdatePointsResponse updated;
  EXPECT_TRUE(absl::IsResourceExhausted(rig.collection().Update(Text{"updates { id: 'a' label: 'x' }"}, updated)));
  EXPECT_TRUE(absl::IsResourceExhausted(rig.catalog().Create("d", spec).status()));
  EXPECT_EQ(rig.Delete({"a"}), 1);
  rig.Settle();
  EXPECT_THAT(rig.Search(points[0], 2), ::testing::ElementsAre(Hit{"b", 1}));
}

TEST_F(MemoryBudgetTest, TheMostCollectionsFitAndOneMoreIsRefused) {
  const v1::CollectionSpec spec = Text{"vector { dimensions: 1 }"};
  Rig rig(spec, {.background = false, .memory = &budget_});
  for (size_t i = 1; i < limits::kCollections; ++i) Must(rig.catalog().Create(std::to_string(i), spec).status());
  EXPECT_THAT(rig.catalog().Create("more", spec).status(),
              HasError(absl::StatusCode::kResourceExhausted, "1000 collections"));
  EXPECT_EQ(rig.store().List().value().size(), limits::kCollections);
}

}  // namespace
}  // namespace knn::testing
