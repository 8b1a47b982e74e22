// A diagnosis in words, with the command that would mend each finding.
#pragma once

#include <string>
#include <vector>

#include "knn/v1/collection_service.pb.h"
#include "knn/v1/learning_service.pb.h"

namespace knn::cli {

struct Remedy {
  v1::Finding finding;
  std::string explanation;
  std::string command;  // Safe to paste into a shell, whatever the names in it.
};

// The commands name `server`, unless it is empty.
std::vector<Remedy> RemediesFor(const v1::Diagnosis& diagnosis, const v1::Collection& collection,
                                const std::string& server);

// Neither has a last line ending.
std::string DiagnosisReport(const v1::Diagnosis& diagnosis, const std::vector<Remedy>& remedies);
std::string DiagnosisJson(const v1::Diagnosis& diagnosis, const std::vector<Remedy>& remedies);

}  // namespace knn::cli
