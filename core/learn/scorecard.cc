#include "core/learn/scorecard.h"

#include <cmath>

namespace knn {
namespace {

double Share(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace

Scorecard::Scorecard(const Examples& examples) : examples_(examples) {
  if (examples.eligible() == Eligible::kTargeted) {
    targets_.resize(examples.schema().target_count());
  } else {
    classes_.resize(examples.labels().size());
  }
}

void Scorecard::Add(std::span<const uint32_t> asked, const Predictions& predictions, size_t setting) {
  for (size_t query = 0; query < asked.size(); ++query) {
    ++count_;
    if (targets_.empty()) {
      AddClass(examples_.class_of(asked[query]), predictions.class_of(setting, query));
    } else {
      AddTargets(examples_.targets(asked[query]), predictions.targets(setting, query));
    }
  }
}

void Scorecard::AddClass(uint32_t actual, uint32_t predicted) {
  ++classes_[actual].actual;
  ++(predicted == Examples::kNone ? abstained_ : classes_[predicted].predicted);
  if (predicted == actual) ++classes_[actual].right;
}

void Scorecard::AddTargets(std::span<const double> actual, std::span<const double> predicted) {
  if (std::isnan(predicted[0])) {
    ++abstained_;
    return;
  }
  for (size_t target = 0; Errors & errors : targets_) {
    const double error = predicted[target] - actual[target];
    errors.absolute += std::abs(error);
    errors.squared += error * error;
    const double gap = actual[target] - errors.mean;
    errors.mean += gap / (count_ - abstained_);
    errors.spread += gap * (actual[target++] - errors.mean);
  }
}

v1::Scores Scorecard::Counts() const {
  v1::Scores scores;
  scores.set_point_count(count_);
  scores.set_abstained_count(abstained_);
  return scores;
}

v1::ClassScores Scorecard::OfClass(uint32_t number) const {
  const auto [actual, predicted, right] = classes_[number];
  v1::ClassScores scores;
  scores.set_label(std::string(examples_.labels()[number]));
  scores.set_support(actual);
  scores.set_precision(Share(right, predicted));
  scores.set_recall(Share(right, actual));
  scores.set_f1(Share(2.0 * right, actual + predicted));
  return scores;
}

v1::Scores Scorecard::OfTarget(size_t target) const {
  const Errors& errors = targets_[target];
  v1::Scores scores = Counts();
  if (count_ == abstained_) return scores;
  scores.set_rmse(std::sqrt(errors.squared / (count_ - abstained_)));
  scores.set_mae(errors.absolute / (count_ - abstained_));
  scores.set_r2(errors.spread > 0 ? 1 - errors.squared / errors.spread : errors.squared == 0 ? 1 : 0);
  return scores;
}

v1::Scores Scorecard::Overall() const {
  v1::Scores scores = Counts();
  const auto targets = static_cast<double>(targets_.size());
  for (size_t target = 0; target < targets_.size() && count_ > abstained_; ++target) {
    const v1::Scores own = OfTarget(target);
    scores.set_rmse(scores.rmse() + own.rmse() / targets);
    scores.set_mae(scores.mae() + own.mae() / targets);
    scores.set_r2(scores.r2() + own.r2() / targets);
  }
  if (!targets_.empty()) return scores;

  double right = 0;
  double recalls = 0;
  double f1s = 0;
  double present = 0;
  double involved = 0;
  for (uint32_t number = 0; number < classes_.size(); ++number) {
    const ClassCounts& counts = classes_[number];
    if (counts.actual + counts.predicted == 0) continue;
    const v1::ClassScores own = OfClass(number);
    right += counts.right;
    recalls += own.recall();
    f1s += own.f1();
    present += counts.actual > 0 ? 1 : 0;
    ++involved;
  }
  scores.set_accuracy(Share(right, count_));
  scores.set_balanced_accuracy(Share(recalls, present));
  scores.set_macro_f1(Share(f1s, involved));
  return scores;
}

}  // namespace knn
