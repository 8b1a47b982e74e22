#pragma once

#include <chrono>
#include <string>

namespace knn::cli {

// A bar on standard error, drawn only on a terminal and only for work that takes a while. It erases itself at the end.
class ProgressBar {
 public:
  // Work that `prints_results` shows no bar when they go to the terminal too.
  explicit ProgressBar(std::string activity, bool prints_results = false);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // `done` runs from 0 to 1. An activity that is given replaces the one so far.
  void Update(double done, const std::string& activity = {});

 private:
  std::string activity_;
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace knn::cli
