// One function for each command of knn. Each prints its result, or throws Failure.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/cli/flags.h"

namespace knn::client {
class Client;
}

namespace knn::cli {

// The collection that a command works on.
struct Target {
  const client::Client& client;
  std::string name;
  std::string server_flag = {};  // The value of --server, if it was given.
  absl::Duration timeout = absl::InfiniteDuration();
};

void Import(const Target& target, const ImportFlags& flags);

void Search(const Target& target, const QueryFlags& flags);
void Classify(const Target& target, const QueryFlags& flags, const ClassifyFlags& classify);
void Regress(const Target& target, const QueryFlags& flags, const RegressFlags& regress);

void ListCollections(const client::Client& client, const OutputFlags& flags);
void Create(const Target& target, const CreateFlags& flags);
void Describe(const Target& target, bool json);
void Alter(const Target& target, const AlterFlags& flags);
void Drop(const Target& target);
// The target's name is the alias. It is given either a collection or `remove`.
void Alias(const Target& target, const std::string& collection, bool remove);

// A path of "-" is standard output, or input.
void Backup(const Target& target, const std::string& path);
void Restore(const Target& target, const std::string& path);

void Get(const Target& target, const std::vector<std::string>& ids);
void Update(const Target& target, const std::vector<std::string>& ids, const UpdateFlags& flags);
void Delete(const Target& target, const std::vector<std::string>& ids, const std::vector<std::string>& where, bool all);
void Export(const Target& target, const std::vector<std::string>& where);

}  // namespace knn::cli
