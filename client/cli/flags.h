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
};

// The settings of a collection.
struct SettingFlags {
  MetricFlags metric;
  std::string index;
  std::string scale;
  VoteFlags defaults;
  std::vector<std::string> feature_weights;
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
  std::string encoding;
  std::string delimiter;
  bool header = false;
  ColumnFlags columns;
  // The files beside a .npy.
  std::string ids;
  std::string labels;
  std::string targets;
  bool round = false;
};

struct ImportFlags {
  FileFlags file;
  SettingFlags settings;
  std::string resume;
  // Every word that was typed, for the command that resumes.
  std::vector<std::string> command_line;
};

struct CreateFlags {
  std::string dimensions;
  ColumnFlags columns;
  SettingFlags settings;
};

// What search, classify and regress share.
struct QueryFlags {
  FileFlags file;
  std::string inline_query;
  VoteFlags vote;
  std::string radius;
  std::vector<std::string> where;
  bool neighbors = false;
  bool raw = false;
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
