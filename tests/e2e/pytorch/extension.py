"""Builds an extension the usual way, in the folder that it is given, and calls it."""

import json
import os
import sys
from pathlib import Path

import torch
from torch.utils import cpp_extension

os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # For ninja.
source = "torch::Tensor twice(torch::Tensor x) { return x * 2; }"
module = cpp_extension.load_inline("twice", source, functions="twice", build_directory=sys.argv[1])
print(json.dumps(module.twice(torch.tensor([1.0, 2.0])).tolist()))
