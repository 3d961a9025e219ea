"""Print the build's configuration, and `KEY operator` for each schema and kernel."""

import json
import re

import torch

# A line of the dump is "schema: ...", "CPU: registered at ..." or "Autograd[alias]: registered at".
_KEY = re.compile(r"^(schema(?=: \w)|\w+(?=(?:\[alias\])?: registered ))", re.MULTILINE)

if __name__ == "__main__":
    kernels = [
        f"{key} {name}"
        for name in torch._C._dispatch_get_all_op_names()
        for key in _KEY.findall(torch._C._dispatch_dump(name))
        if key != "debug"
    ]
    # TorchScript takes the first overload that fits, and their order is that of the link.
    overloads: dict[str, list[str]] = {}
    for schema in torch._C._jit_get_all_schemas():
        overloads.setdefault(schema.name, []).append(schema.overload_name or "default")
    kernels += [f"overloads {name} {','.join(order)}" for name, order in overloads.items()]
    print(json.dumps({"config": torch.__config__.show(), "kernels": kernels}))
