#pragma once

#include <exception>
#include <string>

int from_native_rule();
int through_native_rule();
int configured_and_generated();
bool saw_macro_of_other_file();
const char* file_of_first();
const char* file_of_header();
int sum_in_parallel(int count);
std::string use_newer_runtime(const std::string& path);
std::exception_ptr caught_in_thread();
void set_terminate_in_library(std::terminate_handler handler);

inline const char* header_file() { return __FILE__; }
