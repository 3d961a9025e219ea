#pragma once

#include <string>

namespace parcel {

extern int plugins;

// The sum of 1 to `count`. A string crosses the interface, so that the C++ ABI matters.
std::string sum(int count);

}  // namespace parcel
