#include "tests/storage/workload.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "core/data/status.h"
#include "tests/support/messages.h"

namespace knn::testing {
namespace {

constexpr size_t kWriters = 3;
constexpr size_t kIds = 60;  // Of each writer, in each collection.
constexpr size_t kDimensions = 200;
const std::string kShared = "shared";

std::string LabelOf(const std::string& fact) { return fact.substr(fact.find(' ') + 1); }

void ErasePoints(const std::string& collection, Facts& facts) {
  facts.erase(facts.lower_bound(collection + "/"), facts.lower_bound(collection + "0"));
}

void Change(const v1::CreateCollectionRequest& call, Facts& facts) {
  facts[call.collection()] = FactOf(call.spec().default_k(), call.spec().index());
}
void Change(const v1::UpdateCollectionRequest& call, Facts& facts) {
  facts[call.collection()] = FactOf(call.default_k(), call.index());
}
void Change(const v1::DeleteCollectionRequest& call, Facts& facts) {
  ErasePoints(call.collection(), facts);
  std::erase_if(facts,
                [&](const auto& fact) { return fact.first == call.collection() || fact.second == call.collection(); });
}
void Change(const v1::WaitCollectionRequest& /*call*/, Facts& /*facts*/) {}
void Change(const v1::SetAliasRequest& call, Facts& facts) { facts["@" + call.alias()] = call.collection(); }
void Change(const v1::UpsertPointsRequest& call, Facts& facts) {
  for (const v1::Point& point : call.points()) facts[call.collection() + "/" + point.id()] = FactOf(point);
}
void Change(const v1::UpdatePointsRequest& call, Facts& facts) {
  for (const v1::PointUpdate& update : call.updates()) {
    std::string& fact = facts.at(call.collection() + "/" + update.id());
    fact.replace(fact.find(' ') + 1, std::string::npos, update.label());
  }
}
void Change(const v1::DeletePointsRequest& call, Facts& facts) {
  if (call.all()) ErasePoints(call.collection(), facts);
  for (const std::string& id : call.ids()) facts.erase(call.collection() + "/" + id);
  if (!call.has_filter()) return;
  std::erase_if(facts, [&](const auto& fact) {
    return fact.first.starts_with(call.collection() + "/") && LabelOf(fact.second) == call.filter().equals().text();
  });
}

// Whether the error says that an earlier try of the request has taken effect.
bool IsDoneAlready(const Request& request, const absl::Status& error) {
  return (std::holds_alternative<v1::CreateCollectionRequest>(request) && absl::IsAlreadyExists(error)) ||
         (std::holds_alternative<v1::DeleteCollectionRequest>(request) && absl::IsNotFound(error));
}

}  // namespace

void Apply(const Request& request, Facts& facts) {
  std::visit([&](const auto& call) { Change(call, facts); }, request);
}

std::string Differences(const Facts& expected, const Facts& found) {
  Facts keys = expected;
  keys.insert(found.begin(), found.end());
  std::string text;
  for (const auto& [key, unused] : keys) {
    const auto value = [&key = key](const Facts& facts) { return facts.contains(key) ? facts.at(key) : "absent"; };
    if (value(expected) == value(found) || text.size() > 500) continue;
    text += fmt::format("{} is {}, not {}; ", key, value(found), value(expected));
  }
  return text;
}

size_t Setting(const char* variable, size_t otherwise) {
  const char* value = std::getenv(variable);
  return value == nullptr ? otherwise : std::stoul(value);
}

bool Workload::Writer::Owns(const std::string& key) const {
  return key.find(name) != std::string::npos || (is_first && key == kShared);
}

Request Workload::Writer::Next() {
  const std::string& collection = random() % 2 == 0 ? kShared : name;
  const std::string index = std::array{"flat", "kd_tree", "vp_tree"}[random() % 3];
  const std::string settings = fmt::format("default_k: {} index {{ {} {{}} }}", 1 + random() % 100, index);
  const std::string named = fmt::format("collection: '{}' ", collection);
  if (Owns(collection) && !facts.contains(collection)) {
    return As<v1::CreateCollectionRequest>(fmt::format(
        "{} spec {{ vector {{ dimensions: {} }} scaling: SCALING_Z_SCORE {} }}", named, kDimensions, settings));
  }
  const uint32_t roll = random() % 100;
  if (roll < 3 && collection == name) return As<v1::DeleteCollectionRequest>(named);
  if (roll < 6 && collection == name) return As<v1::DeletePointsRequest>(named + "all: true");
  if (roll >= 6 && roll < 8) return As<v1::SetAliasRequest>(named + "alias: '" + name + "-alias'");
  if (roll >= 8 && roll < 13) return As<v1::WaitCollectionRequest>(named);
  if (roll >= 13 && roll < 19 && Owns(collection)) return As<v1::UpdateCollectionRequest>(named + settings);
  return NextWrite(collection);
}

Request Workload::Writer::NextWrite(const std::string& collection) {
  // The largest requests span blocks of the log.
  std::vector<std::string> ids(random() % 20 == 0 ? 2 * kIds : 1 + random() % 8);
  for (std::string& id : ids) id = fmt::format("{}-{}", name, random() % kIds);
  const auto is_stored = [&](const std::string& id) { return facts.contains(collection + "/" + id); };
  const std::string label = fmt::format("{}-{}", name, random() % 10);
  const std::string head = fmt::format("collection: '{}' request_id: '{}-{}' ", collection, name, ++serial);
  const uint32_t roll = random() % 100;
  if (roll < 5) return As<v1::DeletePointsRequest>(head + "filter { label: true equals { text: '" + label + "' } }");
  if (roll < 20) {
    v1::DeletePointsRequest call = Text{head};
    call.mutable_ids()->Add(ids.begin(), ids.end());
    return call;
  }
  if (roll < 40 && std::ranges::any_of(ids, is_stored)) {
    v1::UpdatePointsRequest call = Text{head};
    for (const std::string& id : ids) {
      if (is_stored(id)) *call.add_updates() = Text{fmt::format("id: '{}' label: '{}'", id, label)};
    }
    return call;
  }
  v1::UpsertPointsRequest call = Text{head};
  // A retry of this is refused unless the receipt was stored with the points.
  call.set_insert_only(std::ranges::none_of(ids, is_stored));
  for (const std::string& id : ids) {
    std::vector<float> values(kDimensions, static_cast<float>(serial));
    values[0] = static_cast<float>(random() % 1000);
    *call.add_points() = VectorPoint(id, values, label);
  }
  return call;
}

Workload::Workload(uint32_t seed) {
  for (uint32_t i = 0; i < kWriters; ++i) {
    writers_.push_back(
        {.name = fmt::format("w{}", i), .is_first = i == 0, .random = std::mt19937(seed * kWriters + i)});
  }
}

absl::Status Workload::Run(Subject& subject, const std::function<bool()>& is_over) {
  std::atomic<bool> has_failed = false;
  std::vector<std::future<absl::Status>> runs;
  runs.reserve(writers_.size());
  for (Writer& writer : writers_) {
    runs.push_back(std::async(std::launch::async, [&] {
      absl::Status status = Run(writer, subject, [&] { return has_failed || is_over(); });
      if (!status.ok()) has_failed = true;
      return status;
    }));
  }
  absl::Status status;
  for (std::future<absl::Status>& run : runs) status.Update(run.get());
  return status;
}

absl::Status Workload::Run(Writer& writer, Subject& subject, const std::function<bool()>& is_over) {
  while (!is_over()) {
    if (!writer.is_first && !has_shared_) {
      std::this_thread::yield();
      continue;
    }
    const bool is_retry = writer.in_doubt.has_value();
    if (!is_retry) writer.in_doubt = writer.Next();
    const absl::Status status = subject.Send(*writer.in_doubt);
    if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) continue;
    if (!status.ok() && !(is_retry && IsDoneAlready(*writer.in_doubt, status))) return At(writer.name, status);
    Apply(*writer.in_doubt, writer.facts);
    writer.in_doubt.reset();
    ++acknowledged_;
    if (writer.facts.contains(kShared)) has_shared_ = true;
  }
  return absl::OkStatus();
}

absl::Status Workload::Check(Subject& subject) {
  KNN_ASSIGN_OR_RETURN(Facts unclaimed, subject.ReadAll());
  for (const Writer& writer : writers_) {
    Facts found = unclaimed;
    std::erase_if(found, [&](const auto& fact) { return !writer.Owns(fact.first); });
    std::erase_if(unclaimed, [&](const auto& fact) { return writer.Owns(fact.first); });
    Facts with_doubt = writer.facts;
    if (writer.in_doubt) Apply(*writer.in_doubt, with_doubt);
    if (found != writer.facts && found != with_doubt) return absl::DataLossError(Differences(writer.facts, found));
    if (with_doubt != writer.facts) ++(found == with_doubt ? found_whole_ : found_absent_);
  }
  return unclaimed.empty() ? absl::OkStatus() : absl::DataLossError(Differences({}, unclaimed));
}

std::string Workload::Summary() const {
  return fmt::format("{} requests acknowledged; of those cut off, {} were found whole and {} absent", acknowledged(),
                     found_whole_, found_absent_);
}

}  // namespace knn::testing
