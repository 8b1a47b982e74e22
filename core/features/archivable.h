#pragma once

namespace knn {

class Archive;

// An object that is archived through a pointer to its base. Its class must be enrolled: see archive.h.
class Archivable {
 public:
  virtual ~Archivable() = default;

  virtual void Transfer(Archive& archive) = 0;
};

}  // namespace knn
