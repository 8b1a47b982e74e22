#pragma once

#include <gtest/gtest.h>

// For a test that holds knnd to a resident size. AddressSanitizer's shadow, red zones and quarantine count toward that.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KNN_SKIP_UNDER_ASAN() GTEST_SKIP() << "a cap on memory cannot hold under AddressSanitizer"
#endif
#endif
#ifndef KNN_SKIP_UNDER_ASAN
#define KNN_SKIP_UNDER_ASAN()
#endif
