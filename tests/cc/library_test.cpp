#include "tests/cc/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>

namespace {

int failures = 0;

template <class Actual, class Expected>
void expect(const char* what, const Actual& actual, const Expected& expected) {
  if (actual == expected) return;
  std::cerr << what << ": got " << actual << ", expected " << expected << '\n';
  ++failures;
}

std::string message_of(std::exception_ptr error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::runtime_error& caught) {
    return caught.what();
  }
}

[[noreturn]] void on_terminate() { std::abort(); }

}  // namespace

int main() {
  expect("cc_library dependency", through_native_rule(), 3);
  expect("generated headers", configured_and_generated(), 49);
  expect("macro leaks in a batch", saw_macro_of_other_file(), false);
  expect("__FILE__ in a batch", file_of_first(), std::string("tests/cc/first.cpp"));
  expect("__FILE__ in a header", file_of_header(), std::string("tests/cc/library.h"));
  expect("__TIME__", __TIME__, std::string("redacted"));
  expect("OpenMP", sum_in_parallel(100), 5050);
  expect("filesystem and streams", use_newer_runtime("a/./b/../c"), "a/c 1.5");
  expect("exception across threads", message_of(caught_in_thread()), "from a thread");

  // The handler must be the one in the system's libstdc++, not in a private copy.
  set_terminate_in_library(on_terminate);
  auto* get_terminate = reinterpret_cast<std::terminate_handler (*)()>(
      dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "_ZSt13get_terminatev"));
  expect("terminate handler is shared", get_terminate() == on_terminate, true);
  return failures;
}
