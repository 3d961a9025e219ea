#include "tests/cc/config.h"
#include "tests/cc/library.h"
#include "tests/cc/table.h"

#define ONLY_IN_FIRST

int through_native_rule() { return from_native_rule(); }
int configured_and_generated() { return ANSWER + kGenerated; }
const char* file_of_first() { return __FILE__; }
const char* file_of_header() { return header_file(); }
