#include "core/store/store.h"

namespace knn {

absl::Status Store::Create(const std::string& name, const Batch& first) {
  absl::Status status = [&] {
    const auto database = Draft(name);
    return database.ok() ? (*database)->Write(first) : database.status();
  }();
  if (status.ok()) return Publish(name);
  Destroy(name).IgnoreError();  // The next start removes it otherwise.
  return status;
}

}  // namespace knn
