#include <Python.h>

#include "parcel/parcel.h"

PyMODINIT_FUNC PyInit__C() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
  PyObject* module = PyModule_Create(&definition);
  if (module) PyModule_AddStringConstant(module, "SUM", parcel::sum(100).c_str());
  return module;
}
