// A replica's contents as a stream of parts, and what is made of such streams.
#pragma once

#include <memory>
#include <vector>

#include "core/collection/state.h"
#include "core/store/ledger.h"
#include "knn/peer/v1/peer_service.pb.h"
#include "server/cluster/view.h"

namespace knn::cluster {

// For one thread.
class Export {
 public:
  virtual ~Export() = default;

  // Replaces `part` with the next one, or returns false after the last.
  virtual absl::StatusOr<bool> Next(wire::ExportResponse& part) = 0;
};

// It holds a part of about 1 MiB at a time, besides its arguments.
std::unique_ptr<Export> ExportState(std::shared_ptr<const State> state, Batch receipts);

// An export whose head has been read.
struct OpenExport {
  static absl::StatusOr<OpenExport> Of(std::unique_ptr<Export> parts);

  wire::ExportHead head;
  std::unique_ptr<Export> parts;
};

// Stores it in an empty ledger, which is of no use after an error.
absl::Status Import(const std::string& name, OpenExport& source, Ledger& ledger);

// The points of all of a collection's shards, in id order.
class Gathering {
 public:
  explicit Gathering(std::vector<OpenExport> shards);

  uint64_t point_count() const;
  uint64_t memory_bytes() const;
  uint64_t next_id() const;
  std::vector<uint64_t> sequences() const;

  // Replaces `batch` with about 1 MiB of the next points, or with none at the end.
  absl::Status Next(wire::PointBatch& batch);
  absl::StatusOr<Points> All(const Schema& schema);

 private:
  struct Shard {
    bool has_point() const { return row < part.points().ids_size(); }

    OpenExport source;
    wire::ExportResponse part = {};
    int row = 0;
    uint64_t taken = 0;
  };

  std::vector<Shard> shards_;
};

}  // namespace knn::cluster
