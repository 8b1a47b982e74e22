// A long mixed load on collections of a steady size, which must leave memory, descriptors and disk level.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

#include "tests/server/vitals.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kIds = 4000;
constexpr size_t kDimensions = 32;
// Points carry so much text that the store flushes and compacts many times.
constexpr size_t kNoteBytes = 2000;
constexpr std::chrono::milliseconds kStep{20};
constexpr double kMostCores = 0.45;

// A collection, the two indexes that it goes between, and the ids that it should have.
struct Subject {
  std::string name;
  v1::CollectionSpec spec;
  std::array<std::string, 2> indexes;
  std::set<std::string> ids = {};
  size_t alters = 0;
};

struct Sample {
  double memory;
  double descriptors;
  double disk;
};

class MixedSoak : public ServerFixture, public ::testing::Test {
 protected:
  std::string AnyId() { return std::to_string(random_() % kIds); }

  v1::Point PointFor(const Subject& subject, const std::string& id) {
    if (subject.spec.has_table()) return RandomRow(id, random_);
    if (subject.spec.has_vector()) return RandomVector(id, Shape::kGaussian, kDimensions, random_);
    return RandomDiscrete(id, subject.spec, Shape::kGaussian, random_);
  }

  void Make(const Subject& subject) {
    v1::CollectionSpec spec = subject.spec;
    *spec.mutable_index() = Text{subject.indexes[0] + " {}"};
    Must(client_.CreateCollection(subject.name, spec).status());
  }

  void Write(Subject& subject, size_t count) {
    v1::UpsertPointsRequest request = Text{"collection: '" + subject.name + "'"};
    std::string note(kNoteBytes, ' ');
    while (count-- > 0) {
      v1::Point& point = *request.add_points() = PointFor(subject, *subject.ids.insert(AnyId()).first);
      std::ranges::generate(note, [&] { return static_cast<char>('0' + random_() % 64); });
      point.set_label(std::to_string(random_() % 5));
      (*point.mutable_attributes())["note"].set_text(note);
      (*point.mutable_attributes())["group"].set_integer(random_() % 10);
    }
    Must(client_.UpsertPoints(request).status());
    ++done_["upserts"];
  }

  void Delete(Subject& subject) {
    std::vector<std::string> ids(20);
    std::ranges::generate(ids, [&] { return AnyId(); });
    size_t present = 0;
    for (const std::string& id : ids) present += subject.ids.erase(id);
    EXPECT_EQ(client_.DeletePoints(subject.name, ids).value(), present);
    ++done_["deletes"];
  }

  void Query(const Subject& subject) {
    v1::SearchRequest request = SearchOf(subject.name, FeaturesOf(PointFor(subject, "")), 10);
    const bool filters = random_() % 8 == 0;
    if (filters)
      *request.mutable_filter() = Text{"attribute: 'group' equals { integer: " + std::to_string(random_() % 10) + " }"};
    // Some come over a stream, on a connection of their own.
    const v1::SearchResponse reply =
        (random_() % 8 == 0 ? client::Client({.address = server_.address()}).OpenSearchStream().Ask(request)
                            : client_.Search(request))
            .value();
    if (!filters) {
      EXPECT_EQ(reply.neighbors_size(), std::min<size_t>(subject.ids.size(), 10));
    }
    for (const v1::Neighbor& neighbor : reply.neighbors()) EXPECT_TRUE(subject.ids.contains(neighbor.id()));
    ++done_["queries"];
  }

  void Alter(Subject& subject) {
    const std::string& index = subject.indexes[++subject.alters % 2];
    const Text request{"collection: '" + subject.name + "' index { " + index + " {} }"};
    EXPECT_EQ(client_.UpdateCollection(request).value().point_count(), subject.ids.size());
    ++done_["alters"];
  }

  void CreateAndDrop(const Subject& like) {
    Subject brief{"brief-" + std::to_string(++done_["creates and drops"]), like.spec, like.indexes};
    Make(brief);
    Write(brief, 300);
    Query(brief);
    Must(client_.DeleteCollection(brief.name));
  }

  void Step() {
    Subject& subject = subjects_[random_() % subjects_.size()];
    const size_t dice = random_() % 1000;
    if (dice < 400) return Write(subject, 80);
    if (dice < 500) return Delete(subject);
    if (dice < 985) return Query(subject);
    dice < 990 ? Alter(subject) : CreateAndDrop(subject);
  }

  Sample Measure() const {
    return {ResidentMiB(server_.pid()), Descriptors(server_.pid()), DiskMiB(server_.data_dir())};
  }

  Random random_{1};
  std::map<std::string, size_t> done_;
  std::vector<Subject> subjects_ = {{"table", MixedTableSpec(), {"auto", "vp_tree"}},
                                    {"trees", Text{"vector { dimensions: 32 }"}, {"kd_tree", "ball_tree"}},
                                    {"graph", Text{"vector { dimensions: 32 }"}, {"graph", "flat"}},
                                    {"sets", Text{"tokens {}"}, {"lsh", "flat"}}};
};

// The mean of one third of the samples.
double MeanOf(const std::vector<Sample>& samples, size_t third, double Sample::* value) {
  const size_t count = samples.size() / 3;
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += samples[third * count + i].*value;
  return total / static_cast<double>(count);
}

TEST_F(MixedSoak, EndsLevel) {
  const char* const given = std::getenv("KNN_SOAK_SECONDS");
  const double length = given != nullptr ? std::stod(given) : 1800;
  Must(client_.ListCollections().status());
  const Sample empty = Measure();
  for (const Subject& subject : subjects_) Make(subject);

  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  const auto cpu = [&] { return CpuSeconds(server_.pid()) + CpuSeconds(getpid()); };
  std::vector<Sample> samples;
  while (elapsed() < length && !HasFailure()) {
    const Clock::time_point next = Clock::now() + kStep;
    if (cpu() < kMostCores * elapsed()) Step();
    std::this_thread::sleep_until(next);
    if (elapsed() < static_cast<double>(samples.size())) continue;
    const Sample& now = samples.emplace_back(Measure());
    if (samples.size() % 60 != 0) continue;
    std::printf("%4zu s: %.0f MiB resident, %.0f descriptors, %.0f MiB on disk\n", samples.size(), now.memory,
                now.descriptors, now.disk);
    std::fflush(stdout);
  }
  for (const auto& [kind, count] : done_) std::printf("%zu %s, ", count, kind.c_str());
  std::printf("on %.2f cores; peak memory %.0f MiB\n", cpu() / elapsed(), PeakMiB(server_.pid()));

  // Flushes and compactions make each a sawtooth, the disk most of all.
  for (const auto& [name, value, allowed] : {std::tuple{"memory in MiB", &Sample::memory, 1.05},
                                             {"descriptors", &Sample::descriptors, 1.05},
                                             {"disk in MiB", &Sample::disk, 1.15}}) {
    std::printf("%s, the mean of each third: %.1f, %.1f, %.1f\n", name, MeanOf(samples, 0, value),
                MeanOf(samples, 1, value), MeanOf(samples, 2, value));
    EXPECT_LE(MeanOf(samples, 2, value), allowed * MeanOf(samples, 1, value)) << name << " is not level";
  }

  for (const Subject& subject : subjects_) {
    EXPECT_EQ(client_.WaitCollection(subject.name).value().point_count(), subject.ids.size());
    Must(client_.DeleteCollection(subject.name));
  }
  const Sample end = Measure();
  std::printf(
      "with no collection, before and after: %.0f and %.0f MiB resident, %.0f and %.0f descriptors, %.1f and "
      "%.1f MiB on disk\n",
      empty.memory, end.memory, empty.descriptors, end.descriptors, empty.disk, end.disk);
  EXPECT_LE(end.descriptors, empty.descriptors + 2);
  EXPECT_LE(end.disk, empty.disk + 0.1);
}

}  // namespace
}  // namespace knn::testing
