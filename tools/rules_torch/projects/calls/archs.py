"""Which GPU code a file gets, from what its command names and what the user has chosen."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from rules_torch.pins.archs import Arch
from rules_torch.projects.calls.options import Kind, Option, values

_CODE = re.compile(r"(?:sm|compute|lto)_\d+[af]?")


def _codes(text: str) -> list[Arch]:
    return [Arch.named(code.replace("lto_", "sm_")) for code in _CODE.findall(text)]


def _all(offered: Iterable[Arch], only_major: bool) -> list[Arch]:
    plain = sorted(code for code in offered if not code.suffix)
    majors = [code for code in plain if not code.minor or code == plain[0]]
    return [*(majors if only_major else plain), *(replace(c, ptx=True) for c in majors[-1:])]


def named(options: Sequence[Option], offered: Iterable[Arch] = ()) -> tuple[Arch, ...]:
    """The code that nvcc would embed. Empty if the command leaves that to nvcc or to the GPU.

    `offered` are the toolkit's architectures, for `-arch=all`.
    """
    found = [c for v in values(options, "-gencode") for c in _codes(v.rpartition("code=")[2])]
    if listed := values(options, "-code"):
        found += _codes(" ".join(listed))
    else:
        # Alone, -arch=sm_90 stands for its PTX too.
        last = "".join(values(options, "-arch")[-1:])
        short = _codes(last)
        found += _all(offered, last == "all-major") if last.startswith("all") else []
        found += [*short, *(replace(code, ptx=True) for code in short)]
    return tuple(sorted(set(found)))


def as_options(codes: Iterable[Arch]) -> list[Option]:
    texts = (f"arch={replace(code, ptx=True)},code={code}" for code in codes)
    return [Option(Kind.ARCHITECTURE, "-gencode", text, (f"-gencode={text}",)) for text in texts]


def gpu(code: Arch) -> tuple[int, int]:
    return code.major, code.minor


def runs_on(code: Arch, target: Arch) -> bool:
    """Whether a GPU of the target's architecture can run the code."""
    if code.suffix == "a":
        return gpu(code) == gpu(target)
    is_portable = code.ptx and not code.suffix
    return gpu(code) <= gpu(target) and (is_portable or code.major == target.major)


def _for(wanted: Arch, own: Sequence[Arch], is_forced: bool) -> list[Arch]:
    plain = [code for code in own if not code.suffix]
    special = [c for c in own if c.suffix and c.ptx == wanted.ptx and runs_on(c, wanted)]
    if special:
        newest = [code for code in special if gpu(code) == gpu(max(special))]
        return newest + [code for code in plain if code == wanted]
    # Code that asks for nothing special compiles for any later architecture.
    return [wanted] if any(is_forced or gpu(code) <= gpu(wanted) for code in plain) else []


def choose(
    own: Sequence[Arch], chosen: Sequence[Arch], forced: Collection[Arch] = ()
) -> tuple[Arch, ...]:
    """The codes of a file whose command names `own`.

    A file is not compiled for an architecture before the oldest that it names, unless that is among
    the `forced`. One that is left with nothing gets its own oldest, so that it still links.
    """
    if not own or not chosen:
        return tuple(own or chosen)
    found = {code for wanted in chosen for code in _for(wanted, own, wanted in forced)}
    return tuple(sorted(found)) or (min(own),)


def unserved(chosen: Iterable[Arch], codes: Collection[Arch]) -> list[Arch]:
    """The chosen architectures on which none of the codes runs."""
    return [wanted for wanted in chosen if not any(runs_on(code, wanted) for code in codes)]


def list_macro(codes: Iterable[Arch], usual: Iterable[Arch], offered: Iterable[Arch]) -> str:
    """A file's `__CUDA_ARCH_LIST__`, after which CUB and Thrust name their namespace.

    It is the toolkit's whole list, so that the choice of architectures is in no compile's key. A
    file that has other architectures than the `usual` gets its own, or the linker would merge its
    kernels with other files'.
    """
    own = set(map(gpu, codes))
    listed = set(map(gpu, offered)) if own == set(map(gpu, usual)) else own
    return ",".join(f"{major}{minor}0" for major, minor in sorted(listed))
