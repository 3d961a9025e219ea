"""What cuobjdump finds in objects and programs."""

import re
import subprocess

from support.packages import tree


def cuobjdump(*arguments, cuda="cu121"):
    programs = tree(f"{cuda}-toolkit") / "bin"
    command = [programs / "cuobjdump", *arguments]
    return subprocess.run(
        command, env={"PATH": str(programs)}, capture_output=True, text=True
    ).stdout


def machine_code(files, cuda="cu121"):
    """Each kernel's architecture and instructions. Stock nvcc's names hold another module id."""
    kernels = []
    for file in files:
        for image in cuobjdump("--dump-sass", file, cuda=cuda).split("code for ")[1:]:
            for function in image.split("Function : ")[1:]:
                kernels.append((image.split()[0], re.findall(r"/\* (0x\w{16}) \*/", function)))
    return sorted(kernels)
