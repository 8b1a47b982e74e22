// Five times the load that the server can carry, from callers that neither wait for replies nor give up on them.
#include <atomic>
#include <cstdio>
#include <map>

#include "tests/server/vitals.h"

namespace knn::testing {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr size_t kDimensions = 64;
constexpr double kOverload = 5;
constexpr seconds kCapacityTime{4};
constexpr seconds kOverloadTime{15};
// Latency is normal again once this many calls in a row succeed, each within three times the usual median and with a
// median within one and a half times.
constexpr size_t kNormalRun = 10;

double Since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(share * static_cast<double>(values.size() - 1)));
}

class OverloadSoak : public StubFixture, public ::testing::Test {
 protected:
  // The scan under this metric is slow, so that making the load takes little of the machine.
  OverloadSoak() {
    Create(Text{"vector { dimensions: 64 } metric { minkowski { p: 2.5 } } index { flat {} }"});
    Must(client_.UpsertPoints(UpsertOf("c", UniformVectors(60'000, kDimensions, 1))).status());
    Settle();
  }

  void Run(const v1::Features& query) {
    request_ = SearchOf("c", query, 10);
    std::vector<double> calm(100);
    std::ranges::generate(calm, [&] { return TimeOne(); });
    const double usual = Quantile(calm, 0.5);
    const double capacity = MeasureCapacity();

    std::vector<double> checks;
    size_t failed_checks = 0;
    std::jthread checker([&, channel = ConnectApart(server_.address())](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(milliseconds(50))) {
        const Clock::time_point start = Clock::now();
        failed_checks += IsHealthy(*channel, seconds(1)) ? 0 : 1;
        checks.push_back(Since(start));
      }
    });
    std::jthread collector([&] { Collect(); });
    const double offered = Offer(kOverload * capacity);
    const double recovery = TimeRecovery(usual);
    queue_.Shutdown();
    collector.join();
    checker = {};

    const size_t shed = outcomes_[grpc::RESOURCE_EXHAUSTED];
    std::printf("usual latency %.1f ms, capacity %.0f calls/s; offered %.0f calls/s (%.2f times)\n", 1e3 * usual,
                capacity, offered, offered / capacity);
    std::printf("answered %zu (%.0f/s, median %.2f s, longest %.2f s), shed %zu; peak memory %.0f MiB\n",
                served_.size(), static_cast<double>(served_.size()) / (kOverloadTime.count() + recovery),
                Quantile(served_, 0.5), Quantile(served_, 1), shed, PeakMiB(server_.pid()));
    std::printf("health: %zu of %zu checks failed, median %.1f ms, longest %.1f ms; normal latency after %.2f s\n",
                failed_checks, checks.size(), 1e3 * Quantile(checks, 0.5), 1e3 * Quantile(checks, 1), recovery);
    EXPECT_GE(offered, 0.99 * kOverload * capacity);
    EXPECT_THAT(outcomes_, ::testing::ElementsAre(::testing::Key(grpc::OK), ::testing::Key(grpc::RESOURCE_EXHAUSTED)));
    EXPECT_GT(shed, served_.size());
    EXPECT_GT(static_cast<double>(served_.size()), capacity * kOverloadTime.count() / 2);
    EXPECT_EQ(failed_checks, 0);
    EXPECT_LE(recovery, 5);
  }

 private:
  struct Flight {
    Clock::time_point start = Clock::now();
    grpc::ClientContext context;
    v1::SearchResponse reply;
    grpc::Status status;
  };

  // Infinite if it fails.
  double TimeOne() {
    const Clock::time_point start = Clock::now();
    return client_.Search(request_).ok() ? Since(start) : std::numeric_limits<double>::infinity();
  }

  double MeasureCapacity() {
    std::atomic<size_t> answered = 0;
    const Clock::time_point start = Clock::now();
    std::vector<std::jthread> callers(std::min(2 * std::thread::hardware_concurrency(), 64U));
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (; Clock::now() < start + kCapacityTime; ++answered) Must(client_.Search(request_).status());
      });
    }
    callers.clear();
    return static_cast<double>(answered) / Since(start);
  }

  // Returns the rate that it managed.
  double Offer(double rate) {
    Queries stub(channel_);
    const Clock::time_point start = Clock::now();
    double sent = 0;
    for (; sent < rate * kOverloadTime.count(); ++sent) {
      std::this_thread::sleep_until(start + std::chrono::duration<double>(sent / rate));
      auto* flight = new Flight;
      stub.AsyncSearch(&flight->context, request_, &queue_)->Finish(&flight->reply, &flight->status, flight);
    }
    return sent / Since(start);
  }

  void Collect() {
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
      const std::unique_ptr<Flight> flight(static_cast<Flight*>(tag));
      ++outcomes_[flight->status.error_code()];
      if (flight->status.ok()) served_.push_back(Since(flight->start));
    }
  }

  // The seconds until the first call of a normal run was sent.
  double TimeRecovery(double usual) {
    const Clock::time_point start = Clock::now();
    std::vector<double> sent_at;
    std::vector<double> took;
    while (Since(start) < 60) {
      sent_at.push_back(Since(start));
      took.push_back(TimeOne());
      if (took.size() < kNormalRun) continue;
      const std::vector<double> run(took.end() - kNormalRun, took.end());
      if (Quantile(run, 1) <= 3 * usual && Quantile(run, 0.5) <= 1.5 * usual) return *(sent_at.end() - kNormalRun);
    }
    return Since(start);
  }

  v1::SearchRequest request_;
  grpc::CompletionQueue queue_;
  std::map<grpc::StatusCode, size_t> outcomes_;
  std::vector<double> served_;
};

TEST_F(OverloadSoak, SingleQueries) { Run(FeaturesOf(VectorPoint("", std::vector<float>(kDimensions, 0.5)))); }
TEST_F(OverloadSoak, Batches) { Run(UniformVectors(8, kDimensions, 2)); }

}  // namespace
}  // namespace knn::testing
