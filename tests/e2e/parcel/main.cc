#include <cstdio>

#include "parcel/parcel.h"

int main() { std::printf("%s %d\n", parcel::sum(100).c_str(), parcel::plugins); }
