// Reads sparse vectors from lines such as "+1 qid:7 3:0.5 9:1 # comment".
#include <algorithm>

#include "client/cli/files/line_reader.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"

namespace knn::cli {
namespace {

using Words = std::vector<std::string_view>;

constexpr const char* kQid = "qid";

bool IsPair(std::string_view word) { return word.find(':') != std::string_view::npos; }
bool IsQid(std::string_view word) { return word.starts_with("qid:"); }

// The words of the next line that has any outside its comment, valid until another is read. None at the end.
Words NextWords(LineReader& lines) {
  while (const std::optional<std::string_view> line = lines.NextLine()) {
    const std::string_view data = line->substr(0, line->find('#'));
    Words words;
    for (auto end = data.begin(); end != data.end();) {
      const auto start = std::find_if_not(end, data.end(), [](char c) { return IsSpace(c); });
      end = std::find_if(start, data.end(), [](char c) { return IsSpace(c); });
      if (start != end) words.emplace_back(start, end);
    }
    if (!words.empty()) return words;
  }
  return {};
}

class SvmlightRows final : public RowReader {
 public:
  SvmlightRows(const InputFile& file, const FileFlags& flags, const v1::CollectionSpec& spec, Reading reading)
      : RowReader(spec),
        lines_(file, flags.encoding),
        as_label_(reading == Reading::kPoints ? !spec.file_layout().label_column().empty()
                                              : reading == Reading::kQueriesAndLabels),
        as_target_(reading == Reading::kPoints
                       ? !TargetNames(spec).empty()
                       : reading == Reading::kQueriesAndTargets && spec.target_names_size() <= 1) {}

  std::string Where(size_t place) const override { return lines_.Where(place); }
  double progress() const override { return lines_.progress(); }
  Copy Fork() const override { return CopyOf(*this, &SvmlightRows::lines_); }

 private:
  bool ReadRow(v1::Point* point) override {
    const Words words = NextWords(lines_);
    if (words.empty()) return false;
    auto word = words.begin();
    if (!IsPair(*word)) ReadAnswer(*word++, point);
    if (word != words.end() && IsQid(*word)) ReadQid(*word++, point);
    sparse_.Clear();
    for (; word != words.end(); ++word) AddEntry(*word, &sparse_);
    packer().AddSparse(sparse_);
    return true;
  }

  void ReadAnswer(std::string_view word, v1::Point* point) const {
    const std::optional<double> number = ParseNumber(word);
    if (!number) {
      throw BadRow("the first field is ", Quoted(word), ", but must be one number, such as -1 or 2.5; ",
                   "for labels that are text, use JSON Lines");
    }
    // A float64 cannot tell all 64-bit integers apart.
    const std::optional<int64_t> integer = ParseInteger(word);
    if (as_label_) point->set_label(integer ? Cat(*integer) : NumberLabel(*number));
    if (as_target_) point->add_targets(CheckMagnitude("target", *number));
  }

  static void ReadQid(std::string_view word, v1::Point* point) {
    const std::optional<int64_t> qid = ParseInteger(word.substr(word.find(':') + 1));
    if (!qid) throw BadRow("the qid in ", Quoted(word), " is not a 64-bit integer");
    if (point != nullptr) (*point->mutable_attributes())[kQid].set_integer(*qid);
  }

  bool has_points() const override { return as_label_ || as_target_; }
  size_t place() const override { return lines_.line(); }

  LineReader lines_;
  // What the first field is read as.
  bool as_label_;
  bool as_target_;
  v1::SparseVector sparse_;
};

class Svmlight final : public Source {
 public:
  Svmlight(const InputFile& file, const FileFlags& flags) : file_(file), flags_(flags) {
    if (flags.columns.targets.size() > 1) Fail(file.name(), " has one number before its entries; give --target once");
  }

  v1::CollectionSpec InferSpec(const v1::Metric& /*metric*/) const override {
    LineReader lines(file_, flags_.encoding);
    const Words first = NextWords(lines);
    if (first.empty()) Fail(file_.name(), " has no rows");
    v1::CollectionSpec spec;
    spec.mutable_sparse();
    if (std::ranges::any_of(first, IsQid)) AddAttribute(kQid, v1::ATTRIBUTE_TYPE_INTEGER, &spec);
    return AdaptSpec(spec);
  }

  // The spec names just the roles that the first field has: those in the flags, or else the stored ones, or else a
  // label.
  v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const override {
    const ColumnFlags& given = flags_.columns;
    const std::string& label = stored.file_layout().label_column();
    const std::vector<std::string> targets = TargetNames(stored);
    if (!given.label.empty() && !label.empty() && given.label != label) {
      Fail("--label ", ShellWord(given.label), " contradicts the collection, whose label is called ", Quoted(label));
    }
    if (!given.targets.empty() && !targets.empty() && given.targets != targets) {
      Fail("--target ", ShellWord(given.targets[0]), " contradicts the collection, which has the targets ",
           List(targets));
    }
    v1::CollectionSpec spec = stored;
    if (!given.label.empty() || !given.targets.empty()) {
      spec.mutable_file_layout()->set_label_column(given.label);
      spec.mutable_target_names()->Assign(given.targets.begin(), given.targets.end());
    } else if (targets.size() > 1) {
      Fail(file_.name(), " has one number before its entries, but the collection has the targets ", List(targets),
           "; give --label to store it as the label");
    } else if (label.empty() && targets.empty()) {
      spec.mutable_file_layout()->set_label_column("label");
    }
    return spec;
  }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading reading) const override {
    if (!spec.has_sparse()) RefuseKind(file_.name(), "SVMlight", spec);
    return std::make_unique<SvmlightRows>(file_, flags_, spec, reading);
  }

 private:
  const InputFile& file_;
  const FileFlags& flags_;
};

}  // namespace

bool ResemblesSvmlight(const InputFile& file, const FileFlags& flags) {
  LineReader lines(file, flags.encoding);
  const Words words = NextWords(lines);
  const auto is_entry = [](std::string_view word) {
    const size_t colon = word.find(':');
    return IsQid(word) || (IsPair(word) && ParseInteger(word.substr(0, colon)) && ParseNumber(word.substr(colon + 1)));
  };
  return !words.empty() && is_entry(words.back()) && (is_entry(words[0]) || ParseNumber(words[0]));
}

std::unique_ptr<Source> SvmlightSource(const InputFile& file, const FileFlags& flags) {
  return std::make_unique<Svmlight>(file, flags);
}

}  // namespace knn::cli
