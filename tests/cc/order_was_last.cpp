extern int initialized;

namespace {
[[maybe_unused]] const int count = ++initialized;
}
