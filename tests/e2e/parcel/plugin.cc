#include "parcel/parcel.h"

[[maybe_unused]] static const int registered = ++parcel::plugins;
