"""What builds with what, from the tables that the rules' refusals come from."""

import ast

from dev.reference.pages import NOTICE, table
from rules_torch.launcher import ROOT
from rules_torch.pins import lock, variants


def pytorch(known: variants.Variants) -> dict[str, list[str]]:
    """The values of `cuda`, `python` and `platform` that the pinned PyTorch builds with."""
    series = variants.series_of(lock.named("pytorch").version)
    source = (ROOT / "third_party/pytorch/releases" / series / "release.bzl").read_text()
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    (written,) = (node.value for node in assignments if ast.unparse(node.targets[0]) == "SUPPORT")
    support = {axis: values for axis, (values, _) in ast.literal_eval(written).items()}
    return {
        "cuda": [c for c in known.cudas if c == "cpu" or c[2:4] in support["cuda"]],
        "python": [python for python in known.pythons if python in support["python"]],
        "platform": support["platform"],
    }


def _row(target: str, *columns: list[str]) -> list[str]:
    return [target, *(", ".join(values) for values in columns)]


def render() -> str:
    known = variants.load()
    arm, windows = (known.pythons_of(suffix) for suffix in ("-aarch64", "-windows"))
    source = pytorch(known)
    others = [f"aarch64 ({', '.join(arm)})", f"Windows ({', '.join(windows)})"]
    names = ["linux_aarch64", "windows_x86_64"]
    crossed = [text for text, name in zip(others, names, strict=True) if name in source["platform"]]
    rows = [
        _row("The canary, and your own packages", known.cudas, known.pythons, others),
        _row(f"PyTorch {lock.named('pytorch').version}", source["cuda"], source["python"], crossed),
    ]
    for name, torch in known.torches.items():
        cudas = [cuda for cuda in known.cudas if not torch.objection(cuda=cuda)]
        marked = [f"**{cuda}**" if cuda == torch.cuda else cuda for cuda in cudas]
        pythons = [python for python in known.pythons if not torch.objection(python=python)]
        has_arm = f"torch-{name}-aarch64" in known.bundles
        rows.append(_row(f"An extension, `--torch={name}`", marked, pythons, others[:has_arm]))
    header = ["Target", "`--config`", "`--python`", "Also, for the CPU (with Python)"]
    note = "On x86-64 Linux. Bold is the CUDA version that the torch itself was built with."
    note += (
        "\nFor a torch with another CUDA version, [pin that build](../extensions.md#another-torch)."
    )
    return f"{NOTICE}# What builds with what\n\n{note}\n\n{table(header, rows)}"
