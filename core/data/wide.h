#pragma once

// Marks a function of plain loops to be compiled for wider vectors too, with the processor choosing at load time. The
// compiler reorders no arithmetic, so every version gives the same result. ThreadSanitizer cannot run that early.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KNN_WIDE [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define KNN_WIDE
#endif
