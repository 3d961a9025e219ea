"""The whole of PyTorch, for tests. Building it takes hours, unless the disk cache has it."""

import json
import os
import shlex

from rules_torch.formats.patches import Patched
from support import ROOT, consumers
from support.packages import tree

CUDA = ("--config=cu121", "--config=sm90")


def package(bazel, folder, target, *flags):
    """Build one of PyTorch's packages, with any more flags from RULES_TORCH_TEST_FLAGS."""
    more = shlex.split(os.environ.get("RULES_TORCH_TEST_FLAGS", ""))
    return consumers.built(bazel, folder, target, *flags, *more)


def result_of(python, program, *arguments):
    """Run a program of tests/e2e/pytorch, and decode what it prints last."""
    output = consumers.run(python, "-I", ROOT / "tests/e2e/pytorch" / program, *arguments)
    return json.loads(output.splitlines()[-1])


def with_patch(name):
    """The text of each file that one of our patches changes, by its base name."""
    patched = Patched(tree("pytorch"))
    patched.apply(ROOT / "third_party/pytorch/releases/2.6/patches" / name)
    return {path.rpartition("/")[2]: content.decode() for path, content in patched.files.items()}
