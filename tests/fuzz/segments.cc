// What segments are made from at a start: stored records, beside the indexes that were cached before. The records are
// damaged where no checksum shows it, and must be reported or make a sound collection.
#include <map>

#include "tests/fuzz/bend.h"
#include "tests/fuzz/examine.h"
#include "tests/fuzz/samples.h"

namespace knn::fuzz {
namespace {

std::unique_ptr<Database> OpenDatabase(Site& site) { return site.store().Open(site.store().List()->front()).value(); }

void DamageOneRecord(Database& database, Choices& choices) {
  std::map<std::string, std::string> records;
  const auto keep = [&](std::string_view key, std::string_view value) {
    records.emplace(key, value);
    return absl::OkStatus();
  };
  RequireOk(database.Scan(choices.Among({"p/", "p/", "p/", "fit", "fit", "manifest", "progress", "r/"}), keep),
            "a scan");
  if (records.empty()) return;
  auto [key, value] = std::pair<std::string, std::string>(*std::next(records.begin(), choices.Below(records.size())));
  Batch batch;
  batch.Delete(key);
  if (choices.OneIn(8)) {
    Scramble(key, choices);
  } else if (key.starts_with("p/")) {
    Damage(value, store::v1::StoredPoint(), choices);
  } else if (key.starts_with("fit")) {
    Damage(value, v1::Fit(), choices);
  } else if (key.starts_with("manifest")) {
    Damage(value, store::v1::Manifest(), choices);
  } else if (key.starts_with("progress")) {
    Damage(value, store::v1::Progress(), choices);
  } else {
    Damage(value, store::v1::Receipt(), choices);
  }
  batch.Put(key, value);
  RequireOk(database.Write(batch), "a write");
}

}  // namespace

bool Fuzz(std::string_view input) {
  Choices choices(input);
  Site site;
  site.Fill(choices);
  site.Restart([&] {
    do {
      DamageOneRecord(*OpenDatabase(site), choices);
    } while (choices.OneIn(4));
  });
  const auto found = site.catalog().Find("a");
  RequireWellWorded(found.status());
  if (found.ok()) {
    WriteAndExamine(**found, choices);
  } else {
    Require(absl::IsDataLoss(found.status()) || absl::IsFailedPrecondition(found.status()),
            "damage is reported as DATA_LOSS, or as another format", found.status().ToString());
  }
  RequireOk(site.catalog().Drop("a"), "a damaged collection can be deleted");
  return found.ok();
}

std::vector<std::string> Seeds() { return RandomInputs(300, 80); }

}  // namespace knn::fuzz
