#include "core/search/code_finder.h"

namespace knn {
namespace {

class EveryRow final : public Finder {
 public:
  void Propose(const Pass& pass, Workspace& workspace) const override {
    for (size_t i = 0; i < pass.asks.size(); ++i) {
      workspace.Propose(pass.mask.count(), [&](uint32_t* out) {
        pass.mask.ForEach([&](uint32_t row) { *out++ = row; });
        return pass.mask.count();
      });
    }
  }
  size_t bytes() const override { return 0; }
};

}  // namespace

BuiltFinder BuildCodeFinder(const Embedding& /*rows*/) { return {.finder = std::make_unique<EveryRow>(), .order = {}}; }

}  // namespace knn
