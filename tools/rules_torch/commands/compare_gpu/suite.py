"""Runs PyTorch's CUDA tests with one wheel."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rules_torch.commands.compare_tests import outcomes

# The share of each file's CUDA tests that is run.
SHARES = {
    "test_torch.py": 1.0,
    "test_cuda.py": 1.0,
    "test_autograd.py": 1.0,
    "test_nn.py": 0.3,
    "test_linalg.py": 0.3,
    "test_transformers.py": 0.02,
}

# A quick wheel takes minutes for the tests that check a huge tensor against the CPU.
_MOST_SECONDS = 600

Results = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Suite:
    """`folder` holds the test files, and `output` takes the logs."""

    python: Path
    folder: Path
    output: Path
    seed: int

    def _run(self, name: str, stem: str, *options: str) -> dict[str, str]:
        # With worksteal, no test waits behind a slow one while another process is idle.
        arguments = ["-k", "cuda", "--dist=worksteal", f"--most-seconds={_MOST_SECONDS}", *options]
        junit = self.output / f"{stem}.xml"
        return outcomes.run(self.python, self.folder / name, arguments, junit, gpu=True)

    def run(self, names: list[str], jobs: int) -> Results:
        """Run the files side by side, and return each one's outcomes."""

        def one(name: str) -> dict[str, str]:
            sample = [f"--share={SHARES[name]}", f"--share-seed={self.seed}"]
            workers = outcomes.workers(max(1, jobs // len(names)))
            return self._run(name, name.removesuffix(".py"), *sample, *workers)

        with ThreadPoolExecutor(len(names)) as pool:
            return dict(zip(names, pool.map(one, names), strict=True))

    def again_alone(self, name: str, tests: Iterable[str]) -> Mapping[str, str]:
        """Run some tests with the GPU to themselves, as those that fill its memory need."""
        stem = name.removesuffix(".py") + ".alone"
        listing = self.output / f"{stem}.txt"
        listing.write_text("\n".join(test.partition("::")[2] for test in tests), encoding="utf-8")
        return self._run(name, stem, f"--only={listing}", *outcomes.workers(1))
