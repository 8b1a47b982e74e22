#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/storage/subject.h"

namespace knn::testing {

// Changes the facts as the request should, by rules that share no code with the product. Filters test only the label.
void Apply(const Request& request, Facts& facts);

// Empty if they are the same, and otherwise the first few differences.
std::string Differences(const Facts& expected, const Facts& found);

// Writers that send random requests at once, and a model of what those must leave. Each has its own ids in a shared
// collection, and its own collection and alias, so the model does not depend on their order.
class Workload {
 public:
  explicit Workload(uint32_t seed);

  // Runs until `is_over`. A request that fails is sent again, in the next run if need be, until it is acknowledged.
  // Returns the first error that neither a crash nor a faulty disk explains.
  absl::Status Run(Subject& subject, const std::function<bool()>& is_over);

  // Fails unless the subject has what was acknowledged, and all or none of each request that was not.
  absl::Status Check(Subject& subject);

  size_t acknowledged() const { return acknowledged_; }
  std::string Summary() const;

 private:
  struct Writer {
    bool Owns(const std::string& key) const;
    Request Next();
    Request NextWrite(const std::string& collection);

    std::string name;  // Of its collection, and the start of its alias, ids and labels.
    bool is_first;     // It also owns the shared collection's settings.
    std::mt19937 random;
    size_t serial = 0;
    Facts facts = {};
    std::optional<Request> in_doubt = {};
  };

  absl::Status Run(Writer& writer, Subject& subject, const std::function<bool()>& is_over);

  std::vector<Writer> writers_;
  std::atomic<bool> has_shared_ = false;
  std::atomic<size_t> acknowledged_ = 0;
  size_t found_whole_ = 0;  // Of the requests in doubt that would change something.
  size_t found_absent_ = 0;
};

// The number in an environment variable, by which the soak tests set KNN_SEED and lengthen KNN_ROUNDS.
size_t Setting(const char* variable, size_t otherwise);

}  // namespace knn::testing
