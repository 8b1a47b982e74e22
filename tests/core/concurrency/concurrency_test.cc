// Everything that a catalogue can do, all at once. The threads share only relaxed atomics, as any other ordering
// between them would hide races from ThreadSanitizer.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <climits>
#include <functional>
#include <thread>

#include "core/data/rows_reader.h"
#include "core/learn/toolbox.h"
#include "tests/core/backup_rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

constexpr int kWriters = 3;
constexpr int kSteps = 40;
// A writer deletes the point of the step that is this far back.
constexpr int kWindow = 12;

struct Setting {
  std::string name;
  v1::CollectionSpec spec;
  int ballast;                      // Points that nobody changes.
  std::vector<std::string> alters;  // Made in turn.
};

std::vector<Setting> Settings() {
  return {{"Table",
           MixedTableSpec(),
           100,
           {"index { kd_tree {} }", "metric { manhattan {} } scaling: SCALING_ROBUST", "freeze_fit: true",
            "index { vp_tree {} } freeze_fit: false", "default_k: 3"}},
          {"Vectors",
           Text{"vector { dimensions: 24 } index { graph { degree: 8 build_width: 16 } }"},
           1100,
           {"default_k: 3", "index { flat {} }", "index { lsh { hashes: 4 tables: 4 } }",
            "index { graph { degree: 8 build_width: 16 } }"}},
          {"Tokens", Text{"tokens {}"}, 100, {"metric { cosine {} }", "metric { jaccard {} }"}}};
}

std::string IdOf(int writer, int step) { return std::to_string(writer) + "/" + std::to_string(step); }
std::string HeadOf(int writer) { return std::to_string(writer) + "/head"; }

class ConcurrencyTest : public ::testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    Open();
    Must(catalog_->Create("c", GetParam().spec).status());
    Random random = RandomFor(0);
    v1::UpsertPointsRequest request;
    for (int i = 0; i < GetParam().ballast; ++i)
      *request.add_points() = NewPoint("b" + std::to_string(i), -1, 0, random);
    for (int writer = 0; writer < kWriters; ++writer) *request.add_points() = NewPoint(HeadOf(writer), -1, 0, random);
    v1::UpsertPointsResponse response;
    Must(Find()->Upsert(request, response));
  }

  void Open() {
    catalog_.reset();
    // The table starts small enough to be refitted by queries, and outgrows that.
    const CollectionOptions options{.seal_rows = 8,
                                    .stall_values = 1,
                                    .small_cells = 750,
                                    .pause = std::chrono::milliseconds(2),
                                    .memory = &memory_};
    catalog_ = Catalog::Open(&store_, options, &observer_).value();
  }

  std::shared_ptr<Collection> Find() { return catalog_->Find("c").value(); }

  // The seed is 0 unless gtest is given --gtest_shuffle.
  static Random RandomFor(int role) {
    return Random(100 * (GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0) + role);
  }

  static v1::Point NewPoint(const std::string& id, int writer, int step, Random& random) {
    const v1::CollectionSpec& spec = GetParam().spec;
    v1::Point point = spec.has_table()    ? RandomRow(id, random)
                      : spec.has_vector() ? RandomVector(id, Shape::kGaussian, spec.vector().dimensions(), random)
                                          : RandomDiscrete(id, spec, Shape::kGaussian, random);
    point.set_label(random() % 2 == 0 ? "x" : "y");
    point.add_targets(step);
    (*point.mutable_attributes())["writer"].set_integer(writer);
    return point;
  }

  // A step adds a point and moves the writer's head in one request, then updates that point and deletes an old one.
  void Write(int writer) {
    Random random = RandomFor(1 + writer);
    for (int step = 1; step <= kSteps; ++step) {
      v1::UpsertPointsRequest upsert;
      *upsert.add_points() = NewPoint(IdOf(writer, step), writer, step, random);
      *upsert.add_points() = NewPoint(HeadOf(writer), -1, step, random);
      upsert.set_request_id(IdOf(writer, step));
      v1::UpsertPointsResponse upserted;
      Must(Find()->Upsert(upsert, upserted));
      v1::UpdatePointsResponse updated;
      Must(Find()->Update(Text{"updates { id: '" + IdOf(writer, step) + "' weight: 2 }"}, updated));
      v1::DeletePointsResponse deleted;
      Must(Find()->Delete(Text{"ids: '" + IdOf(writer, step - kWindow) + "'"}, deleted));
      EXPECT_EQ(deleted.deleted_count(), step > kWindow ? 1 : 0);
      acknowledged_[writer].store(step, std::memory_order_relaxed);
      CheckWriter(*Find()->snapshot(), writer, step);
      // Writers keep pace with the slowest of the others, so that every kind of work meets writes.
      while (step < kSteps && SlowestRounds() < step / 8) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  int SlowestRounds() const {
    int least = INT_MAX;
    for (const std::atomic<int>& rounds : rounds_) least = std::min(least, rounds.load(std::memory_order_relaxed));
    return least;
  }

  // The snapshot was taken after step `known` was acknowledged. Returns the step that the writer's head is at.
  static int CheckWriter(const Snapshot& snapshot, int writer, int known) {
    const RowRef head = snapshot.Find(HeadOf(writer)).value();
    const auto last = static_cast<int>(snapshot.points(head).targets_of(head.row)[0]);
    EXPECT_GE(last, known) << "an acknowledged upsert is missing";
    for (int step = 1; step <= kSteps; ++step) {
      const std::optional<RowRef> ref = snapshot.Find(IdOf(writer, step));
      // Only the delete of the head's own step may be under way.
      if (step == last - kWindow && last > known) continue;
      EXPECT_EQ(ref.has_value(), step <= last && step > last - kWindow) << IdOf(writer, step) << " at step " << last;
      if (!ref || step > known) continue;
      EXPECT_EQ(snapshot.points(*ref).weight(ref->row), 2) << "an acknowledged update is missing";
    }
    return last;
  }

  // The first try is given up at some point of its work.
  static void GiveUpOnce(Random& random, absl::FunctionRef<absl::Status(const IsCancelled&)> call) {
    std::atomic<int> polls = static_cast<int>(random() % 20);
    const absl::Status status = call([&] { return polls.fetch_sub(1, std::memory_order_relaxed) <= 0; });
    Must(absl::IsCancelled(status) ? call(nullptr) : status);
  }

  std::shared_ptr<const Snapshot> Refitted(Random& random) {
    const std::shared_ptr<Collection> collection = Find();
    GiveUpOnce(random, [&](const IsCancelled& is_cancelled) { return collection->RefitForQueries(is_cancelled); });
    return collection->snapshot();
  }

  void Read(Random& random) {
    const int writer = static_cast<int>(random() % kWriters);
    const int known = acknowledged_[writer].load(std::memory_order_relaxed);
    const std::shared_ptr<const Snapshot> snapshot = Refitted(random);
    const int last = CheckWriter(*snapshot, writer, known);

    Rows rows(snapshot->schema());
    RowsReader reader(snapshot->schema(), &rows);
    for (int i = random() % 4 == 0 ? 70 : 1; i > 0; --i) Must(reader.Read(NewPoint("", 0, 0, random)));
    const Embedding queries(snapshot->space(), rows);
    EXPECT_EQ(Search(*snapshot, queries, {.k = 5})->neighbors.size(), 5 * rows.size);

    const v1::Filter filter = Text{"attribute: 'writer' equals { integer: " + std::to_string(writer) + " }"};
    const Snapshot own = snapshot->Filtered(Filter::Read(snapshot->schema(), filter).value(), rows.size, kSteps);
    const NeighborLists lists = Search(own, queries, {.k = kSteps}).value();
    const auto is_last = [&](const Neighbor& hit) {
      return own.points(hit.ref).ids[hit.ref.row] == IdOf(writer, last);
    };
    EXPECT_EQ(std::ranges::count_if(lists[0], is_last), last > 0 ? 1 : 0) << "a search misses " << IdOf(writer, last);
  }

  void Alter(const std::string& settings, Random& random) {
    GiveUpOnce(random, [&](const IsCancelled& is_cancelled) { return Find()->Alter(Text{settings}, is_cancelled); });
  }

  void BackUp() {
    const int known = acknowledged_[0].load(std::memory_order_relaxed);
    Must(Restore(*catalog_, "copy", BackupOf(*Find())));
    CheckWriter(*catalog_->Find("copy").value()->snapshot(), 0, known);
    Must(catalog_->Drop("copy"));
  }

  void Learn() {
    const std::shared_ptr<const Snapshot> snapshot = Find()->snapshot();
    const v1::EvaluateRequest request = Text{"validation { task: TASK_CLASSIFY folds: 2 }"};
    EXPECT_EQ(Evaluate(*snapshot, request, Job()).value().scores().point_count(), snapshot->count());
  }

  // Several threads fight over one collection and its alias, so a call may find either missing or taken.
  void Churn(Random& random) {
    const auto check = [](const absl::Status& status) {
      EXPECT_TRUE(status.ok() || absl::IsNotFound(status) || absl::IsAlreadyExists(status)) << status;
    };
    check(catalog_->Create("brief", GetParam().spec).status());
    check(catalog_->SetAlias("other", "brief"));
    if (const auto found = catalog_->Find("other"); found.ok()) {
      v1::UpsertPointsRequest request;
      for (int i = 0; i < 10; ++i) *request.add_points() = NewPoint("", 0, 0, random);
      v1::UpsertPointsResponse response;
      check((*found)->Upsert(request, response));
      check(random() % 2 == 0 ? (*found)->Wait() : (*found)->Alter(Text{"default_k: 2"}));
      EXPECT_EQ(catalog_->Describe(**found).point_count() % 10, 0);
    }
    EXPECT_EQ(catalog_->List("c", 1).at(0).name(), "c");
    check(random() % 2 == 0 ? catalog_->Drop("brief") : catalog_->DeleteAlias("other"));
  }

  void RunAll() {
    const auto read = [&](int /*round*/, Random& random) { Read(random); };
    const auto churn = [&](int /*round*/, Random& random) { Churn(random); };
    const std::vector<std::string>& alters = GetParam().alters;
    const std::array<std::function<void(int, Random&)>, kOthers> others = {
        read,
        read,
        churn,
        churn,
        [&](int round, Random& random) { Alter(alters[round % alters.size()], random); },
        [&](int /*round*/, Random& /*random*/) { Must(Find()->Wait()); },
        [&](int round, Random& /*random*/) { round % 2 == 0 ? BackUp() : Learn(); }};
    std::vector<std::jthread> threads;
    threads.reserve(kOthers);
    for (int i = 0; i < kOthers; ++i) {
      threads.emplace_back([&, i](const std::stop_token& stop) {
        Random random = RandomFor(10 + i);
        for (int round = 0; !stop.stop_requested(); rounds_[i].store(++round, std::memory_order_relaxed)) {
          others[i](round, random);
          std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
        }
      });
    }
    std::array<std::jthread, kWriters> writers;
    for (int writer = 0; writer < kWriters; ++writer) writers[writer] = std::jthread([this, writer] { Write(writer); });
    for (std::jthread& writer : writers) writer.join();
    for (std::jthread& thread : threads) thread.request_stop();
  }

 private:
  static constexpr int kOthers = 7;

  MemoryBudget memory_{size_t{4} << 30, [] { return size_t{0}; }};
  MemoryStore store_;
  Observer observer_;
  std::unique_ptr<Catalog> catalog_;
  std::array<std::atomic<int>, kWriters> acknowledged_{};  // The last step that each writer has finished.
  std::array<std::atomic<int>, kOthers> rounds_{};         // Those that each other thread has finished.
};

TEST_P(ConcurrencyTest, EveryReadSeesTheAcknowledgedWritesAndWholeRequests) {
  RunAll();
  for (const bool restarts : {false, true}) {
    if (restarts) Open();
    const std::shared_ptr<const Snapshot> snapshot = Find()->snapshot();
    EXPECT_EQ(snapshot->count(), GetParam().ballast + kWriters * (kWindow + 1));
    for (int writer = 0; writer < kWriters; ++writer) CheckWriter(*snapshot, writer, kSteps);
  }
}

INSTANTIATE_TEST_SUITE_P(All, ConcurrencyTest, ::testing::ValuesIn(Settings()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace knn::testing
