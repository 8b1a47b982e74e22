#include "client/cli/commands/remedies.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/json.h"
#include "client/cli/text/message.h"
#include "client/cli/text/output.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

constexpr uint32_t kSmoteK = 5;

std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

std::string Describe(const v1::ClassSize& size) {
  return Cat(Quoted(size.label()), " (", Count(size.count(), "point"), ")");
}

class Doctor {
 public:
  Doctor(const v1::Diagnosis& diagnosis, const v1::Collection& collection, const std::string& server)
      : diagnosis_(diagnosis), collection_(collection), spec_(collection.spec()), server_(server) {}

  Remedy LowContrast() const {
    const v1::Metric& metric = spec_.metric();
    const bool projects = has_axes() && FeatureCount(spec_) > 1 && !collection_.fit().has_projection() &&
                          !metric.has_hamming() && !metric.has_jaccard() && !metric.has_haversine() &&
                          !metric.has_mahalanobis();
    const bool has_classes = diagnosis_.largest_class().label() != diagnosis_.smallest_class().label() ||
                             diagnosis_.largest_class().count() < collection_.labeled_count();
    const bool is_taught = has_classes || (collection_.labeled_count() == 0 && collection_.targeted_count() > 0);
    // With nothing to score, all that is left is to look over the features.
    std::string command = collection_.labeled_count() + collection_.targeted_count() > 0 ? Command("tune", " --apply")
                                                                                         : Command("describe", "");
    if (projects && FeatureCount(spec_) > limits::kProjectedInputs && is_taught) {
      command = Command("project", " mutual-information=256");
    } else if (projects && FeatureCount(spec_) <= limits::kProjectedInputs) {
      command =
          Command("project", has_classes ? " lda" : Cat(" pca=", std::min<size_t>((FeatureCount(spec_) + 1) / 2, 32)));
    }
    return {v1::FINDING_LOW_CONTRAST,
            Cat("A random point is only ", Significant(diagnosis_.contrast(), 3),
                " times as far as the nearest, so being nearest means little."),
            command};
  }

  Remedy DominantFeature() const {
    const v1::FeatureShare& top = diagnosis_.features(0);
    const std::string weight = absl::StrFormat("%s=%.3g", top.name(), top.even_weight());
    return {v1::FINDING_DOMINANT_FEATURE,
            Cat(Quoted(top.name()), " makes up ", Percent(top.share()), " of the distance."),
            Command("alter", spec_.scaling() == v1::SCALING_Z_SCORE ? " " + ShellWord("--feature-weight=" + weight)
                                                                    : " --scale z-score")};
  }

  Remedy Outliers() const {
    std::string ids = " --";
    for (const v1::Neighbor& outlier : diagnosis_.outliers()) ids += " " + ShellWord(outlier.id());
    const auto& findings = diagnosis_.findings();
    const bool is_skewed = std::ranges::count(findings, v1::FINDING_DOMINANT_FEATURE) > 0;
    const bool lists_all = std::cmp_equal(diagnosis_.outliers_size(), diagnosis_.outlier_count());
    return {v1::FINDING_OUTLIERS,
            Cat(Count(diagnosis_.outlier_count(), "point is", "points are"), " far from all others",
                is_skewed ? ", perhaps only by that feature. Mend it, and diagnose again before you delete."
                          : ". Look with knn get first, since rare need not be wrong.",
                lists_all ? "" : Cat(" These are the farthest ", diagnosis_.outliers_size(), ".")),
            Command("delete", ids)};
  }

  Remedy Imbalance() const {
    const uint32_t smallest = diagnosis_.smallest_class().count();
    std::string flags = smallest > kSmoteK ? "" : Cat(" --k ", smallest - 1);
    if (!has_axes()) flags = " --method undersample";
    // Too few to make more of, or to cut the others down to.
    const bool is_too_small = smallest <= (has_axes() ? 1 : kSmoteK);
    return {v1::FINDING_IMBALANCE,
            Cat("Class ", Describe(diagnosis_.largest_class()), " can outvote class ",
                Describe(diagnosis_.smallest_class()), "."),
            is_too_small ? Command("tune", " --score balanced-accuracy --apply")
                         : Command("balance", Copy("-balanced") + flags)};
  }

  Remedy Conflicts() const {
    std::vector<std::string> ids;
    for (const std::string& id : diagnosis_.conflict_ids()) ids.push_back(Quoted(id));
    ids.resize(std::min<size_t>(ids.size(), 4));
    return {v1::FINDING_CONFLICTING_DUPLICATES,
            Cat(diagnosis_.conflict_count(), " points have a copy with another label, among them ", List(ids), "."),
            Command("edit", Copy("-edited"))};
  }

 private:
  bool has_axes() const { return spec_.has_vector() || spec_.has_table(); }
  std::string Command(const char* verb, const std::string& rest) const {
    return Cat("knn ", verb, " ", ShellWord(collection_.name()),
               server_.empty() ? "" : " " + ShellWord("--server=" + server_), rest);
  }
  std::string Copy(const std::string& ending) const {
    return " " + ShellWord(collection_.name().substr(0, limits::kCollectionNameBytes - ending.size()) + ending);
  }

  const v1::Diagnosis& diagnosis_;
  const v1::Collection& collection_;
  const v1::CollectionSpec& spec_;
  const std::string& server_;
};

}  // namespace

std::vector<Remedy> RemediesFor(const v1::Diagnosis& diagnosis, const v1::Collection& collection,
                                const std::string& server) {
  const Doctor doctor(diagnosis, collection, server);
  std::vector<Remedy> remedies;
  for (const int finding : diagnosis.findings()) {
    if (finding == v1::FINDING_LOW_CONTRAST) remedies.push_back(doctor.LowContrast());
    if (finding == v1::FINDING_DOMINANT_FEATURE) remedies.push_back(doctor.DominantFeature());
    if (finding == v1::FINDING_OUTLIERS) remedies.push_back(doctor.Outliers());
    if (finding == v1::FINDING_IMBALANCE) remedies.push_back(doctor.Imbalance());
    if (finding == v1::FINDING_CONFLICTING_DUPLICATES) remedies.push_back(doctor.Conflicts());
  }
  return remedies;
}

std::string DiagnosisReport(const v1::Diagnosis& diagnosis, const std::vector<Remedy>& remedies) {
  Table facts = {{"points", Cat(diagnosis.point_count())}};
  if (diagnosis.has_contrast()) facts.push_back({"contrast", Significant(diagnosis.contrast(), 3)});
  if (diagnosis.has_intrinsic_dimension())
    facts.push_back({"intrinsic dimension", Significant(diagnosis.intrinsic_dimension(), 3)});
  std::vector<std::string> shares;
  for (const v1::FeatureShare& feature : diagnosis.features()) {
    if (shares.size() < 3) shares.push_back(Cat(feature.name(), " ", Percent(feature.share())));
  }
  if (!shares.empty()) facts.push_back({"largest shares", List(shares)});
  facts.push_back({"outliers", Cat(diagnosis.outlier_count())});
  if (diagnosis.has_largest_class()) {
    facts.push_back({"largest class", Describe(diagnosis.largest_class())});
    facts.push_back({"smallest class", Describe(diagnosis.smallest_class())});
    facts.push_back({"conflicting copies", Cat(diagnosis.conflict_count())});
  }
  std::string text = JoinTables({facts});
  for (const Remedy& remedy : remedies) text += Cat("\n\n", Printable(remedy.explanation), "\n  ", remedy.command);
  return remedies.empty() ? text + "\n\nNothing calls for a change." : text;
}

std::string DiagnosisJson(const v1::Diagnosis& diagnosis, const std::vector<Remedy>& remedies) {
  auto json = nlohmann::ordered_json::parse(ResultJson(diagnosis));
  json["remedies"] = nlohmann::ordered_json::array();
  for (const Remedy& remedy : remedies) {
    json["remedies"].push_back({{"finding", v1::Finding_Name(remedy.finding)},
                                {"explanation", remedy.explanation},
                                {"command", remedy.command}});
  }
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace knn::cli
