#include "core/data/text_column.h"

#include <algorithm>
#include <vector>

#include "core/parallel/parallel_for.h"

namespace knn {

TextColumn TextColumn::Gather(std::span<const TextColumn* const> sources, std::span<const RowRef> refs) {
  TextColumn out;
  if (refs.empty() || std::ranges::all_of(sources, &TextColumn::empty)) return out;
  const auto text = [&](RowRef ref) {
    const TextColumn& source = *sources[ref.source];
    return source.empty() ? std::string_view() : source[ref.row];
  };
  out.size_ = refs.size();
  const size_t width = sources.front()->width_;
  const auto has_that_width = [&](const TextColumn* source) {
    return source->offsets_.empty() && source->width_ == width;
  };
  if (std::ranges::all_of(sources, has_that_width)) {
    out.width_ = width;
  } else {
    out.offsets_.resize(refs.size() + 1);
    out.offsets_[0] = 0;
    for (size_t i = 0; i < refs.size(); ++i) out.offsets_[i + 1] = out.offsets_[i] + text(refs[i]).size();
  }
  out.text_.resize(out.offsets_.empty() ? refs.size() * width : out.offsets_.back());
  ParallelFor(refs.size(), 16'384, [&](size_t begin, size_t end) {
    char* next = out.text_.data() + (out.offsets_.empty() ? begin * width : out.offsets_[begin]);
    for (size_t i = begin; i < end; ++i) {
      const std::string_view from = text(refs[i]);
      CopyShort(from.data(), from.size(), next);
      next += from.size();
    }
  });
  return out;
}

void TextColumn::push_back(std::string_view text) { CopyShort(text.data(), text.size(), Append(text.size())); }

char* TextColumn::Append(size_t size) {
  if (size_ == 0) width_ = size;
  if (offsets_.empty() && size != width_) {
    for (size_t row = 0; row <= size_; ++row) offsets_.push_back(row * width_);
  }
  const size_t start = text_.size();
  text_.resize(start + size);
  if (!offsets_.empty()) offsets_.push_back(text_.size());
  ++size_;
  return text_.data() + start;
}

CodedColumn CodedColumn::Gather(std::span<const CodedColumn* const> sources, std::span<const RowRef> refs) {
  CodedColumn out;
  Coder coder(&out.dictionary);
  std::vector<std::vector<uint32_t>> recoded;
  recoded.reserve(sources.size());
  for (const CodedColumn* source : sources) recoded.emplace_back(source->dictionary.size(), kMissing);
  out.codes.resize(refs.size());
  for (size_t i = 0; i < refs.size(); ++i) {
    const CodedColumn& source = *sources[refs[i].source];
    uint32_t code = source.dictionary.empty() ? kMissing : source.codes[refs[i].row];
    if (code != kMissing) {
      uint32_t& known = recoded[refs[i].source][code];
      if (known == kMissing) known = coder(source.dictionary[code]);
      code = known;
    }
    out.codes[i] = code;
  }
  return out;
}

uint32_t Coder::operator()(std::string_view text) {
  const auto [entry, added] = codes_.try_emplace(absl::string_view(text.data(), text.size()), codes_.size());
  if (added) dictionary_->push_back(text);
  return entry->second;
}

}  // namespace knn
