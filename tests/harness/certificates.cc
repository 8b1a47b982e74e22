#include "tests/harness/certificates.h"

#include <stdexcept>
#include <vector>

#include "tests/harness/process.h"

namespace knn::testing {
namespace {

Certificate Make(const std::filesystem::path& folder, const std::string& name, std::vector<std::string> flags) {
  const Certificate made{.certificate = folder / (name + ".pem"), .key = folder / (name + ".key")};
  flags.insert(flags.begin(), {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                               "-noenc", "-subj", "/CN=" + name, "-out", made.certificate, "-keyout", made.key});
  if (const Outcome outcome = RunProgram({flags}); outcome.exit_code != 0) throw std::runtime_error(outcome.err);
  return made;
}

}  // namespace

Authority::Authority() { Make(folder_.path(), "authority", {}); }

Certificate Authority::Issue(const std::string& name) const {
  return Make(folder_.path(), name,
              {"-CA", path(), "-CAkey", folder_.path() / "authority.key", "-addext", "subjectAltName=IP:127.0.0.1"});
}

}  // namespace knn::testing
