#include "tests/storage/subject.h"

#include <utility>

#include "client/cpp/client.h"
#include "core/collection/catalog.h"
#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/search/id_cursor.h"
#include "core/store/rocks_store.h"

namespace knn::testing {
namespace {

void AddFacts(const v1::Collection& collection, Facts& facts) {
  facts[collection.name()] = FactOf(collection.spec().default_k(), collection.spec().index());
  for (const std::string& alias : collection.aliases()) facts["@" + alias] = collection.name();
}

std::vector<std::string> NamesOf(const std::vector<v1::Collection>& collections) {
  std::vector<std::string> names;
  names.reserve(collections.size());
  for (const v1::Collection& collection : collections) names.push_back(collection.name());
  return names;
}

class Server final : public Subject {
 public:
  explicit Server(const std::string& address) : client_({.address = address, .retry_for = absl::ZeroDuration()}) {}

  absl::Status Send(const Request& request) override {
    return std::visit([&](const auto& call) { return Do(call); }, request);
  }

  absl::Status Read(const std::string& name, Facts& facts) override {
    KNN_ASSIGN_OR_RETURN(const v1::Collection collection, client_.GetCollection(name));
    AddFacts(collection, facts);
    return client_.ListPoints(name, [&](const v1::Point& point) {
      facts[collection.name() + "/" + point.id()] = FactOf(point);
      return absl::OkStatus();
    });
  }

  std::vector<std::string> List() override { return NamesOf(client_.ListCollections().value()); }

 private:
  absl::Status Do(const v1::CreateCollectionRequest& call) {
    return client_.CreateCollection(call.collection(), call.spec()).status();
  }
  absl::Status Do(const v1::UpdateCollectionRequest& call) { return client_.UpdateCollection(call).status(); }
  absl::Status Do(const v1::DeleteCollectionRequest& call) { return client_.DeleteCollection(call.collection()); }
  absl::Status Do(const v1::WaitCollectionRequest& call) { return client_.WaitCollection(call.collection()).status(); }
  absl::Status Do(const v1::SetAliasRequest& call) { return client_.SetAlias(call.alias(), call.collection()); }
  absl::Status Do(const v1::UpsertPointsRequest& call) { return client_.UpsertPoints(call).status(); }
  absl::Status Do(const v1::UpdatePointsRequest& call) { return client_.UpdatePoints(call).status(); }
  absl::Status Do(const v1::DeletePointsRequest& call) {
    if (call.all()) return client_.DeleteAllPoints(call.collection()).status();
    if (call.has_filter()) return client_.DeleteMatchingPoints(call.collection(), call.filter()).status();
    return client_.DeletePoints(call.collection(), std::vector(call.ids().begin(), call.ids().end())).status();
  }

  const client::Client client_;
};

class Local final : public Subject {
 public:
  absl::Status Open(const std::filesystem::path& folder, const RocksSettings& settings) {
    KNN_ASSIGN_OR_RETURN(store_, OpenRocksStore(folder, settings));
    KNN_ASSIGN_OR_RETURN(catalog_, Catalog::Open(store_.get(), {.seal_rows = 16}, &observer_));
    return absl::OkStatus();
  }

  absl::Status Send(const Request& request) override {
    return std::visit([&](const auto& call) { return Do(call); }, request);
  }

  absl::Status Read(const std::string& name, Facts& facts) override {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(name));
    AddFacts(catalog_->Describe(*collection), facts);
    const std::shared_ptr<const Snapshot> snapshot = collection->snapshot();
    IdCursor cursor(snapshot->views(), "");
    while (const std::optional<RowRef> ref = cursor.Next()) {
      v1::Point point;
      WritePoint(snapshot->schema(), snapshot->points(*ref), ref->row, point);
      facts[collection->name() + "/" + point.id()] = FactOf(point);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> List() override { return NamesOf(catalog_->List("", SIZE_MAX)); }

 private:
  absl::Status Do(const v1::CreateCollectionRequest& call) {
    return catalog_->Create(call.collection(), call.spec()).status();
  }
  absl::Status Do(const v1::DeleteCollectionRequest& call) { return catalog_->Drop(call.collection()); }
  absl::Status Do(const v1::SetAliasRequest& call) { return catalog_->SetAlias(call.alias(), call.collection()); }
  template <typename Call>
  absl::Status Do(const Call& call) {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(call.collection()));
    return Do(*collection, call);
  }

  static absl::Status Do(Collection& to, const v1::UpdateCollectionRequest& call) { return to.Alter(call); }
  static absl::Status Do(Collection& to, const v1::WaitCollectionRequest& /*call*/) { return to.Wait(); }
  static absl::Status Do(Collection& to, const v1::UpsertPointsRequest& call) {
    v1::UpsertPointsResponse response;
    return to.Upsert(call, response);
  }
  static absl::Status Do(Collection& to, const v1::UpdatePointsRequest& call) {
    v1::UpdatePointsResponse response;
    return to.Update(call, response);
  }
  static absl::Status Do(Collection& to, const v1::DeletePointsRequest& call) {
    v1::DeletePointsResponse response;
    return to.Delete(call, response);
  }

  Observer observer_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Catalog> catalog_;
};

}  // namespace

// The label comes last, so that a model can change it.
std::string FactOf(const v1::Point& point) {
  v1::Point rest = point;
  rest.clear_label();
  return fmt::format("{:016x} {}", std::hash<std::string>()(rest.SerializeAsString()), point.label());
}

std::string FactOf(uint32_t default_k, const v1::Index& index) {
  return fmt::format("k {}, index {}", default_k, static_cast<int>(index.kind_case()));
}

absl::StatusOr<Facts> Subject::ReadAll() {
  Facts facts;
  for (const std::string& name : List()) KNN_RETURN_IF_ERROR(Read(name, facts));
  // Damage to the aliases shows on a name that is not a collection's.
  if (absl::Status status = Read("absent", facts); !absl::IsNotFound(status)) return status;
  return facts;
}

std::unique_ptr<Subject> ServerAt(const std::string& address) { return std::make_unique<Server>(address); }

absl::StatusOr<std::unique_ptr<Subject>> CatalogIn(const std::filesystem::path& folder, const RocksSettings& settings) {
  auto local = std::make_unique<Local>();
  KNN_RETURN_IF_ERROR(local->Open(folder, settings));
  return local;
}

}  // namespace knn::testing
