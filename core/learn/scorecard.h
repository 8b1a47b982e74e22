#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/learn/sweep.h"
#include "knn/v1/learning_service.pb.h"

namespace knn {

// Adds up how right the predictions of one setting are, and gives scores as scikit-learn defines them.
class Scorecard {
 public:
  // The examples must outlive it.
  explicit Scorecard(const Examples& examples);

  // `asked` are the examples that the predictions are for.
  void Add(std::span<const uint32_t> asked, const Predictions& predictions, size_t setting);

  v1::Scores Overall() const;
  v1::ClassScores OfClass(uint32_t number) const;
  v1::Scores OfTarget(size_t target) const;

 private:
  struct ClassCounts {
    uint32_t actual = 0;
    uint32_t predicted = 0;
    uint32_t right = 0;
  };
  struct Errors {
    double absolute = 0;
    double squared = 0;
    // Of the true values, by Welford's method.
    double mean = 0;
    double spread = 0;
  };

  void AddClass(uint32_t actual, uint32_t predicted);
  void AddTargets(std::span<const double> actual, std::span<const double> predicted);
  v1::Scores Counts() const;

  const Examples& examples_;
  uint32_t count_ = 0;
  uint32_t abstained_ = 0;
  // One of these is empty.
  std::vector<ClassCounts> classes_;
  std::vector<Errors> targets_;
};

}  // namespace knn
