// The calls that the storage tests make, on the real server or on a catalogue in their own process.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/store/rocks_options.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/point_service.pb.h"
#include "tests/support/messages.h"

namespace knn::testing {

using Request = std::variant<v1::CreateCollectionRequest, v1::UpdateCollectionRequest, v1::DeleteCollectionRequest,
                             v1::WaitCollectionRequest, v1::SetAliasRequest, v1::UpsertPointsRequest,
                             v1::UpdatePointsRequest, v1::DeletePointsRequest>;

// From the text format.
template <typename Call>
Request As(const std::string& text) {
  Call call = Text{text};
  return call;
}

// What is stored, as plain facts. NAME has that collection's settings, NAME/ID a point, and @ALIAS a collection's name.
using Facts = std::map<std::string, std::string>;

std::string FactOf(const v1::Point& point);
std::string FactOf(uint32_t default_k, const v1::Index& index);

// Thread-safe.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual absl::Status Send(const Request& request) = 0;
  // Adds a collection's facts, or fails as a call on it would. It also takes an alias.
  virtual absl::Status Read(const std::string& collection, Facts& facts) = 0;
  virtual std::vector<std::string> List() = 0;

  absl::StatusOr<Facts> ReadAll();
};

std::unique_ptr<Subject> ServerAt(const std::string& address);
// Its collections merge their segments after a few rows.
absl::StatusOr<std::unique_ptr<Subject>> CatalogIn(const std::filesystem::path& folder, const RocksSettings& settings);

}  // namespace knn::testing
