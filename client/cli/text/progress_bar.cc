#include "client/cli/text/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr std::chrono::milliseconds kInterval(100);
constexpr int kWidth = 30;

}  // namespace

ProgressBar::ProgressBar(std::string activity, bool prints_results)
    : activity_(std::move(activity)),
      enabled_(isatty(STDERR_FILENO) != 0 && !(prints_results && isatty(STDOUT_FILENO) != 0)),
      next_draw_(std::chrono::steady_clock::now() + kInterval) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::Update(double done, const std::string& activity) {
  if (!activity.empty()) activity_ = Printable(activity);
  if (!enabled_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + kInterval;
  drawn_ = true;
  done = std::clamp(done, 0.0, 1.0);
  const std::string filled(static_cast<size_t>(done * kWidth), '#');
  std::fprintf(stderr, "\r%s [%-*s] %3.0f%%\x1b[K", activity_.c_str(), kWidth, filled.c_str(), 100 * done);
}

}  // namespace knn::cli
