// Exits with 0 only if order_was_last.cpp's initializer ran before this file's.

int initialized = 0;

namespace {
const int seen = initialized;
}

int main() { return seen == 1 ? 0 : 1; }
