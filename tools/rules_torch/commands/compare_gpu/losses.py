"""Judges whether our training losses follow the reference's."""

from collections.abc import Mapping, Sequence

from rules_torch.commands.compare import report

# The two wheels have different versions of cuBLAS, and half precision makes rounding grow.
ABSOLUTE, RELATIVE = 0.02, 0.05


def faults(name: str, ours: Sequence[float], reference: Sequence[float]) -> list[str]:
    """Every step must be near the reference's, and the loss must at least halve."""
    found = [
        f"{name}: step {step} has the loss {mine:.4f}, and the reference's {theirs:.4f}"
        for step, (mine, theirs) in enumerate(zip(ours, reference, strict=True))
        if not abs(mine - theirs) <= ABSOLUTE + RELATIVE * theirs
    ][:1]
    if not ours[-1] < ours[0] / 2:
        found.append(f"{name} does not learn: its loss goes from {ours[0]:.4f} to {ours[-1]:.4f}")
    return found


def compare(ours: Mapping[str, Sequence[float]], reference: Mapping[str, Sequence[float]]) -> int:
    """Print the losses, and return the number of findings."""
    found = []
    for name, theirs in reference.items():
        mine = ours[name]
        largest = max(abs(a - b) for a, b in zip(mine, theirs, strict=True))
        print(
            f"{name}: ours {mine[0]:.4f} to {mine[-1]:.4f}, reference {theirs[0]:.4f} to "
            f"{theirs[-1]:.4f}; largest difference in {len(mine)} steps {largest:.4f}"
        )
        found += faults(name, mine, theirs)
    report.listing("findings", found, 0)
    return len(found)
