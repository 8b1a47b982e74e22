// The flags of the learning commands, as they were typed. An empty text or list is a flag that was not given.
#pragma once

#include <string>
#include <vector>

#include "client/cli/flags.h"

namespace knn::cli {

struct ValidationFlags {
  std::string task;
  std::string folds;
  bool leave_one_out = false;
  bool shared_fit = false;
  std::string fold_attribute;
  std::string tie_break;
};

// Each command takes some of them. Under tune and plot, k, weights, metric and scale are lists with commas.
struct LearningFlags {
  ValidationFlags validation;
  VoteFlags vote;
  MetricFlags metric;
  std::string scale;
  // Each is METHOD or METHOD=N.
  std::vector<std::string> steps;
  std::string seed;
  std::string picture;
  bool json = false;

  // Of tune.
  std::string score;
  std::string top;
  bool apply = false;
  // Of condense, edit and balance.
  std::string destination;
  std::string method;
  std::string class_size;
  // Of project.
  bool remove = false;
  // Of fill.
  std::string store;
  OutputFlags output;
  // Of plot.
  std::string x;
  std::string y;
  std::string resolution;
};

}  // namespace knn::cli
