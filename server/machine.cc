#include "server/machine.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "server/cgroups.h"

namespace knn {

size_t UsableCores() {
  cpu_set_t allowed;
  const size_t cores =
      sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return std::max<size_t>(std::min(cores, CgroupLimits::Read().cores.value_or(cores)), 1);
}

size_t UsableMemory() {
  const size_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(machine, CgroupLimits::Read().memory_bytes.value_or(machine));
}

// Every write asks, so the file stays open. Its second number is the pages that are resident.
size_t ResidentBytes() {
  static const int kFile = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  std::array<char, 64> text{};
  const char* const second =
      pread(kFile, text.data(), text.size() - 1, 0) > 0 ? std::strchr(text.data(), ' ') : nullptr;
  return second == nullptr ? 0 : std::strtoull(second, nullptr, 10) * sysconf(_SC_PAGESIZE);
}

void FitArenasTo(size_t memory_limit) {
  constexpr size_t kBytesPerArena = size_t{512} << 20;
  const size_t usual = size_t{8} * std::max(std::thread::hardware_concurrency(), 1U);
  mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<size_t>(memory_limit / kBytesPerArena, 1, usual)));
}

void RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace knn
