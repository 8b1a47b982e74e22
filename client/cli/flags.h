// The command line as it was typed. An empty text or list is a flag that was not given.
#pragma once

#include <string>
#include <vector>

namespace knn::cli {

// How many neighbours vote, and how distance weighs them.
struct VoteFlags {
  std::string k;
  std::string weights;
  std::string sigma;
};

struct MetricFlags {
  std::string name;
  std::string p;
  std::string covariance;
  std::string latitude;
  std::string longitude;

  bool operator==(const MetricFlags&) const = default;
};

struct IndexFlags {
  std::string name;
  std::string recall;
  std::string hashes;
  std::string tables;
  std::string width;
  std::string probes;
  std::string seed;
  std::string degree;
  std::string build_width;
  std::string search_width;

  bool operator==(const IndexFlags&) const = default;
};

// How a cluster spreads a collection.
struct PlacementFlags {
  std::string shards;
  std::string replicas;
};

// The settings of a collection.
struct SettingFlags {
  MetricFlags metric;
  IndexFlags index;
  std::string scale;
  VoteFlags defaults;
  std::vector<std::string> feature_weights;
  PlacementFlags placement;
};

// The roles and types of columns.
struct ColumnFlags {
  std::string id;
  std::string label;
  std::string point_weight;
  std::vector<std::string> targets;
  std::vector<std::string> attributes;
  std::vector<std::string> ignored;
  std::vector<std::string> numeric;
  std::vector<std::string> nominal;
  // Each is COL=A,B,C.
  std::vector<std::string> ordinal;
  std::vector<std::string> missing_texts;

  bool operator==(const ColumnFlags&) const = default;
};

// A file of points or queries, and how to read it.
struct FileFlags {
  std::string path;
  std::string format;
  std::string encoding;
  std::string delimiter;
  std::string decimal;
  std::string thousands;
  std::string skip;
  bool header = false;
  bool no_header = false;
  // The names of the columns, between commas, for a file that has none.
  std::string names;
  ColumnFlags columns;
  // The files beside a .npy.
  std::string ids;
  std::string labels;
  std::string targets;
  bool round = false;
  // The columns of a query file that go with its answers.
  std::vector<std::string> kept;
};

struct ImportFlags {
  FileFlags file;
  SettingFlags settings;
  std::string resume;
  bool dry_run = false;
  // Every word that was typed, for the command that resumes.
  std::vector<std::string> command_line;
};

struct CreateFlags {
  std::string dimensions;
  // The lengths of bit vectors and of strings.
  std::string bits;
  std::string text;
  bool sparse = false;
  bool tokens = false;
  ColumnFlags columns;
  SettingFlags settings;
};

struct AlterFlags {
  SettingFlags settings;
  bool freeze = false;
  bool unfreeze = false;
};

// The changes to stored points.
struct UpdateFlags {
  std::string label;
  bool remove_label = false;
  std::vector<std::string> targets;
  bool remove_targets = false;
  std::string weight;
  // Each is NAME=VALUE.
  std::vector<std::string> attributes;
  std::vector<std::string> removed_attributes;
};

// The form of a command's rows.
struct OutputFlags {
  bool csv = false;
  bool json = false;
  bool raw = false;
};

// What search, classify and regress share.
struct QueryFlags {
  FileFlags file;
  std::string inline_query;
  // Stored points to use as queries, and a file of them.
  std::vector<std::string> ids;
  std::string id_file;
  VoteFlags vote;
  std::string radius;
  std::string recall;
  std::vector<std::string> where;
  bool neighbors = false;
  OutputFlags output;
};

struct ClassifyFlags {
  // Each is LABEL=W.
  std::vector<std::string> class_weights;
  bool balanced = false;
  std::string tie_break;
  bool probabilities = false;
};

struct RegressFlags {
  std::string average;
  bool deviation = false;
};

}  // namespace knn::cli
