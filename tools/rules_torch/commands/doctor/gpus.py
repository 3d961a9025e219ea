"""This machine's GPUs. No build asks: only the doctor and `wheel --archs=native` do."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rules_torch.commands.doctor.findings import Finding
from rules_torch.pins.archs import Arch

# The oldest driver for each major version of CUDA.
_DRIVERS = {"12": 525, "13": 580}


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str
    driver: str


def parse(table: str) -> list[Gpu]:
    """Read the rows that nvidia-smi prints."""
    rows = (line.rsplit(",", 2) for line in table.splitlines())
    return [Gpu(*(cell.strip() for cell in row)) for row in rows if len(row) == 3]


def present() -> tuple[list[Gpu], str]:
    """The GPUs, or else why there are none."""
    if not shutil.which("nvidia-smi"):
        return [], "there is no nvidia-smi"
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, check=False)
    said = (result.stdout + result.stderr).strip()
    return [] if result.returncode else parse(result.stdout), f"nvidia-smi says: {said}"


def _number(architecture: str) -> tuple[int, int]:
    major, _, minor = architecture.rstrip("af").partition(".")
    return int(major), int(minor)


def flags(gpus: Sequence[Gpu], archs_of: Mapping[str, Sequence[str]], chosen: str) -> Finding:
    """Say which flags build for these GPUs. `archs_of` gives each CUDA config's architectures."""
    wanted = sorted({gpu.architecture for gpu in gpus}, key=_number)
    configs = [config for config, archs in archs_of.items() if set(wanted) <= set(archs)]
    if not configs:
        listed = " and ".join(wanted)
        return Finding(
            "flags", f"no pinned CUDA builds for {listed}", "Add one with `bump --add-cuda`."
        )
    config = chosen if chosen in configs else configs[0]
    return Finding("flags", f'--config={config} --cuda_archs="{";".join(wanted)}"')


def driver(version: str, cuda_version: str | None) -> Finding:
    """Check that the driver runs the chosen CUDA."""
    oldest = _DRIVERS.get((cuda_version or "").partition(".")[0], 0)
    if int(version.partition(".")[0]) >= oldest:
        return Finding("driver", version)
    fix = f"CUDA {cuda_version} needs driver {oldest}. Upgrade it, or choose an older CUDA."
    return Finding("driver", version, fix)


def _runs_on(code: Arch, gpu: tuple[int, int]) -> bool:
    own = (code.major, code.minor)
    if code.suffix == "a":
        return own == gpu
    return own <= gpu and (code.major == gpu[0] or (code.ptx and not code.suffix))


def code_for(gpu: Gpu, codes: Sequence[str], cuda_version: str) -> Finding:
    """Check what the GPU would run. A driver runs a newer CUDA's machine code, but not its PTX."""
    usable = [code for code in map(Arch.named, codes) if _runs_on(code, _number(gpu.architecture))]
    if not usable:
        return Finding("GPU code", f"this build has none for {gpu.architecture}")
    best = max(usable, key=lambda code: (not code.ptx, code))
    text = f"{gpu.architecture} runs {best}"
    if not best.ptx:
        return Finding("GPU code", text)
    said = subprocess.run(["nvidia-smi", "-q"], capture_output=True, text=True, check=False).stdout
    newest = re.search(r"CUDA [\w ]*Version\s*: (\d+\.\d+)", said)
    if not newest:
        return Finding("GPU code", f"{text}, if the driver knows CUDA {cuda_version}")
    fix = (
        f"That is PTX of CUDA {cuda_version}, and this driver compiles it only up to {newest[1]}. "
        "Upgrade the driver, or build machine code with the flags below."
    )
    return Finding("GPU code", text, fix if _number(newest[1]) < _number(cuda_version) else "")


def check(
    archs_of: Mapping[str, Sequence[str]],
    chosen: str,
    cuda_version: str | None,
    codes: Sequence[str],
) -> list[Finding]:
    """Describe the GPUs, the driver, which of the build's `codes` run, and the flags for them."""
    if not shutil.which("nvidia-smi"):
        return [Finding("GPU", "none (no nvidia-smi). Building needs none.")]
    gpus, why = present()
    if not gpus:
        return [Finding("GPU", why, "Repair the driver to run CUDA code.")]
    return [
        *(Finding("GPU", f"{gpu.name} ({gpu.architecture})") for gpu in gpus),
        driver(gpus[0].driver, cuda_version),
        *dict.fromkeys(code_for(gpu, codes, cuda_version) for gpu in gpus if cuda_version),
        flags(gpus, archs_of, chosen),
    ]
