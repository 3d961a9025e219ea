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
    source, arm_cudas = pytorch(known), known.cudas_of("-aarch64")
    arm_source = [cuda for cuda in arm_cudas if cuda in source["cuda"]]
    rows = [
        _row("The canary, and your own packages", known.cudas, known.pythons, arm_cudas),
        _row(
            f"PyTorch {lock.named('pytorch').version}",
            source["cuda"],
            source["python"],
            arm_source if "linux_aarch64" in source["platform"] else [],
        ),
    ]
    for name, torch in known.torches.items():
        cudas = [cuda for cuda in known.cudas if not torch.objection(cuda=cuda)]
        marked = [f"**{cuda}**" if cuda == torch.cuda else cuda for cuda in cudas]
        pythons = [python for python in known.pythons if not torch.objection(python=python)]
        twin = known.torches_of("-aarch64").get(name)
        crossed = [cuda for cuda in arm_cudas if twin and not twin.objection(cuda=cuda)]
        rows.append(_row(f"An extension, `--torch={name}`", marked, pythons, crossed))
    arm, windows = (", ".join(known.pythons_of(suffix)) for suffix in ("-aarch64", "-windows"))
    header = ["Target", "`--config`", "`--python`", f"For aarch64, with Python {arm}"]
    note = (
        "For Linux. Bold is the CUDA version that the torch itself was built with. The canary and "
        f"your own packages also build for Windows, without CUDA and with Python {windows}.\n"
        "For a torch with another CUDA version, [pin that build](../extensions.md#another-torch)."
    )
    return f"{NOTICE}# What builds with what\n\n{note}\n\n{table(header, rows)}"
