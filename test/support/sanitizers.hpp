// Which sanitizer this build has, as 0 or 1. GCC and clang say so differently.
#pragma once

#ifdef __has_feature
#define UDAPL_HAS_FEATURE(name) __has_feature(name)
#else
#define UDAPL_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || UDAPL_HAS_FEATURE(address_sanitizer)
#define UDAPL_ASAN 1
#else
#define UDAPL_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || UDAPL_HAS_FEATURE(thread_sanitizer)
#define UDAPL_TSAN 1
#else
#define UDAPL_TSAN 0
#endif
