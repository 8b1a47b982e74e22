#pragma once

#include <array>
#include <optional>
#include <vector>

namespace knn {

// How walks of several widths did on an exam, and from that, the width that a query needs.
struct Widths {
  static constexpr std::array<size_t, 10> kKs = {1, 2, 3, 5, 7, 10, 20, 30, 50, 100};

  struct Trial {
    size_t width = 0;
    double seen = 0;   // By an average walk.
    float remote = 0;  // All but one walk in 200 found ten nodes with scores up to this.
    // At each of kKs: the recall, and its standard error.
    std::array<double, kKs.size()> recalls{};
    std::array<double, kKs.size()> doubts{};
  };

  // The least width that is known to reach the recall, if one is.
  std::optional<size_t> For(size_t k, double recall) const;
  // The nodes that a walk of this width sees.
  double SeenAt(size_t width) const;
  // Whether it is less work than a scan of so many.
  bool BeatsScan(size_t width, double nodes) const;
  void Transfer(auto& archive) { archive(trials); }

  std::vector<Trial> trials;  // At least one, from the narrowest.
};

}  // namespace knn
