#include <Python.h>
#include <c10/core/Device.h>

// Returning a std::string from torch links only with torch's C++ ABI.
PyMODINIT_FUNC PyInit__C() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "device", c10::Device("cuda:1").str().c_str());
  return module;
}
