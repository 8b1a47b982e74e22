// Prints what THREADS threads can do in a second, as machine.py's Peaks lists it. Compiled for the processor at hand.
#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr size_t kBytes = 64;
#elif defined(__AVX__)
constexpr size_t kBytes = 32;
#else
constexpr size_t kBytes = 16;
#endif
using Floats = float __attribute__((vector_size(kBytes)));
using Words = uint64_t __attribute__((vector_size(kBytes)));

// Enough independent totals to keep every unit busy.
constexpr size_t kChains = 12;
constexpr size_t kRounds = 20'000'000;

// The best of several runs of `work(thread)` on each thread, which does `items` of something.
template <typename Work>
double Rate(int threads, size_t items, Work work) {
  double best = 0;
  for (int run = 0; run < 7; ++run) {
    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; ++thread) work(thread);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(items) * threads / took.count());
  }
  return best;
}

// Keeps the compiler from working a value out, or dropping it.
template <typename Vector>
void Hide(Vector& value) {
#if defined(__x86_64__)
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

template <typename Vector, typename Step>
double StepRate(int threads, size_t items_per_step, Step step) {
  return Rate(threads, kRounds * kChains * items_per_step, [&](int /*thread*/) {
    std::array<Vector, kChains> totals{};
    Vector operand{};
    for (size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
      for (Vector& total : totals) {
        Hide(operand);
        total = step(total, operand);
        Hide(total);
      }
    }
  });
}

double MemoryRate(int threads) {
  const size_t count = (size_t{256} << 20) / kBytes;
  const std::vector<Words> memory(count * threads, Words{1});
  return Rate(threads, count * kBytes, [&](int thread) {
    Words total{};
    for (size_t i = 0; i < count; ++i) total += memory[thread * count + i];
    Hide(total);
  });
}

double ByteRate([[maybe_unused]] int threads) {
#if defined(__AVX512VNNI__)
  return StepRate<Words>(threads, kBytes, [](Words total, Words operand) {
    asm("vpdpbusd %1, %1, %0" : "+v"(total) : "v"(operand));
    return total;
  });
#else
  return 0;
#endif
}

Words CountDifferences(Words total, Words operand) {
  Words counts = total ^ operand;
#if defined(__AVX512VPOPCNTDQ__)
  asm("vpopcntq %0, %0" : "+v"(counts));
#else
  for (size_t i = 0; i < kBytes / 8; ++i) counts[i] = std::popcount(counts[i]);
#endif
  return total + counts;
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 1;
  std::cout << MemoryRate(threads) << ' '
            << StepRate<Floats>(threads, kBytes / 4, [](Floats total, Floats value) { return total + value * value; })
            << ' ' << ByteRate(threads) << ' '
            << StepRate<Words>(threads, 8 * kBytes, [](Words a, Words b) { return CountDifferences(a, b); }) << '\n';
}
