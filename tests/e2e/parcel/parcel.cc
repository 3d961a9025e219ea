#include "parcel/parcel.h"

extern "C" long helper_sum(int count);

int parcel::plugins = 0;

std::string parcel::sum(int count) { return std::to_string(helper_sum(count)); }
