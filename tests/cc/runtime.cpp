// Parts of libstdc++ that are newer than any manylinux policy.
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "tests/cc/library.h"

std::string use_newer_runtime(const std::string& path) {
  std::ostringstream text;
  text << std::filesystem::path(path).lexically_normal().string() << ' ' << 1.5;
  return text.str();
}

std::exception_ptr caught_in_thread() {
  std::exception_ptr caught;
  std::thread([&] {
    try {
      throw std::runtime_error("from a thread");
    } catch (...) {
      caught = std::current_exception();
    }
  }).join();
  return caught;
}

void set_terminate_in_library(std::terminate_handler handler) { std::set_terminate(handler); }
