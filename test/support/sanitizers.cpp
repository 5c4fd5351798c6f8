// Options that a sanitizer needs for tests that cancel threads and fork. Unused without one.

// Cancellation unwinds behind AddressSanitizer's back and leaves the frames that it skips poisoned.
// This option keeps frames off the real stack.
extern "C" const char* __asan_default_options() { return "detect_stack_use_after_return=1"; }

// A child of a process with an IA open may open its own, which starts a thread.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }
