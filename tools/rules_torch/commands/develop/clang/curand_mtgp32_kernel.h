// Clang includes this header of cuRAND in every CUDA file. A target that uses cuRAND has the real
// one earlier on its include path.
