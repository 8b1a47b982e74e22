#include "core/collection/graph_cache.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// It changes with the layout, and with what keys are hashes of.
constexpr uint32_t kFormat = 0x6B6E6701;

// The keys follow, and then each layer's slots.
struct Header {
  uint32_t checksum;  // Of all that comes after it.
  uint32_t format;
  uint32_t nodes;
  std::array<uint32_t, 2> degrees;  // 0 for a layer that it lacks.
  uint32_t build_width;
  float fresh_closeness;
};

uint32_t ChecksumOf(std::string_view bytes) {
  bytes.remove_prefix(sizeof(Header::checksum));
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

size_t SizeOf(const Header& header) {
  return sizeof(header) +
         header.nodes * (sizeof(uint64_t) + (header.degrees[0] + header.degrees[1]) * sizeof(uint32_t));
}

template <typename T>
void Append(std::span<const T> values, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

template <typename T>
void Take(std::string_view& bytes, std::span<T> values) {
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), values.size_bytes()));
}

// Returns false if a node links to one that does not exist, or to one twice.
bool TakeLinks(std::string_view& bytes, Links& links) {
  std::vector<uint32_t> own;
  std::vector<uint32_t> last_linked_from(links.size(), UINT32_MAX);
  for (uint32_t node = 0; node < links.size(); ++node) {
    own.resize(links.degree());
    Take<uint32_t>(bytes, own);
    std::erase(own, node);
    const auto is_bad = [&](uint32_t link) {
      return link >= links.size() || std::exchange(last_linked_from[link], node) == node;
    };
    if (std::ranges::any_of(own, is_bad)) return false;
    links.Set(node, own);
  }
  return true;
}

}  // namespace

std::string EncodeGraph(const KeyedGraph& graph) {
  Header header{.checksum = 0,
                .format = kFormat,
                .nodes = static_cast<uint32_t>(graph.keys.size()),
                .degrees = {},
                .build_width = graph.build_width,
                .fresh_closeness = graph.fresh_closeness};
  std::ranges::transform(graph.layers, header.degrees.begin(), &Links::degree);
  std::string bytes;
  bytes.reserve(SizeOf(header));
  Append<Header>({&header, 1}, bytes);
  Append<uint64_t>(graph.keys, bytes);
  for (const Links& links : graph.layers) {
    for (uint32_t node = 0; node < header.nodes; ++node) Append(links.slots(node), bytes);
  }
  header.checksum = ChecksumOf(bytes);
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

std::optional<KeyedGraph> DecodeGraph(std::string_view bytes) {
  Header header{};
  if (bytes.size() < sizeof(header)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.format != kFormat || std::ranges::max(header.degrees) > limits::kGraphDegree ||
      bytes.size() != SizeOf(header) || header.checksum != ChecksumOf(bytes)) {
    return std::nullopt;
  }
  bytes.remove_prefix(sizeof(header));
  KeyedGraph graph{.keys = Buffer<uint64_t>(header.nodes),
                   .layers = {},
                   .build_width = header.build_width,
                   .fresh_closeness = header.fresh_closeness};
  Take<uint64_t>(bytes, graph.keys);
  for (const uint32_t degree : header.degrees) {
    if (degree > 0 && !TakeLinks(bytes, graph.layers.emplace_back(header.nodes, degree))) return std::nullopt;
  }
  return graph;
}

std::optional<KeyedGraph> GraphCache::Read() {
  const std::lock_guard lock(mutex_);
  const std::string bytes = cache_->Read();
  is_empty_ = bytes.empty();
  return DecodeGraph(bytes);
}

absl::Status GraphCache::Update(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const KeyedGraph> graph = snapshot.LargestGraph();
  if (graph ? graph == held_.lock() : is_empty_) return absl::OkStatus();
  KNN_RETURN_IF_ERROR(cache_->Write(graph ? EncodeGraph(*graph) : ""));
  held_ = graph;
  is_empty_ = !graph;
  return absl::OkStatus();
}

void GraphCache::Assume(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  held_ = snapshot.LargestGraph();
}

}  // namespace knn
