#pragma once

#include <string>

#include "tests/harness/scratch_dir.h"

namespace knn::testing {

// The paths of two PEM files.
struct Certificate {
  std::string certificate;
  std::string key;
};

// A new certificate authority, made with the openssl program. Its files last as long as it does.
class Authority {
 public:
  Authority();

  // Of its own certificate.
  std::string path() const { return folder_.path() / "authority.pem"; }
  // One that is good for 127.0.0.1.
  Certificate Issue(const std::string& name) const;

 private:
  ScratchDir folder_;
};

}  // namespace knn::testing
