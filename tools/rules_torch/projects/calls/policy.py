"""Every way in which a command is changed before it runs. docs/wheels.md lists them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from rules_torch.errors import Error
from rules_torch.pins.archs import Arch
from rules_torch.pins.variants import Variant
from rules_torch.projects.calls import archs, options
from rules_torch.projects.calls.options import Kind, Option, values
from rules_torch.projects.calls.steps import Call

_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter", "-L")
_SYSTEM_CUDA = re.compile(r"^/(usr/local|opt)/cuda(-[\d.]+)?(?=/|$)")
# GCC reads these as if they were options. The tools that we run do not see them.
_VARIABLES = {
    "CPATH": "-I",
    "C_INCLUDE_PATH": "-isystem",
    "CPLUS_INCLUDE_PATH": "-isystem",
    "LIBRARY_PATH": "-L",
}
_LEFT_OUT = {
    r"-m(arch|tune|cpu)=native": "the wheel is for any processor of its kind",
    r"-flto(=.*|-.*)?|-f(no-)?fat-lto-objects|-fuse-linker-plugin": "the linker cannot optimize",
}
# The binaries are stripped, and the C++ runtime is the toolchain's.
_UNUSED = re.compile(
    r"-g(gdb)?\d?|-gsplit-dwarf|-gdwarf.*|-static-lib(gcc|stdc\+\+)|-l ?(stdc\+\+(fs)?|gcc(_s)?)"
)
# `cpp_extension` names all of these for every module.
_COMES_WITH_TORCH = re.compile(r"c10(_cuda)?|cudart|torch(_cpu|_cuda|_python)?")
_STANDARD = re.compile(r"(c|gnu)\+\+(\d\d|0x|1[yz]|2[ab])")
_DRAFTS = {"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23"}
ASK_FOR_ARCHS = "Name the architectures to build for, such as --archs=9.0 or --archs=8.0,9.0."


def _is_older(standard: str, than: int) -> bool:
    match = _STANDARD.fullmatch(standard)
    return bool(match and int(_DRAFTS.get(match[2], match[2])) % 98 < than)


@dataclass(frozen=True)
class Policy:
    """`note` is told of each change that may surprise. `is_ours` says if a path may be read."""

    # For `run`: what is linked is for this machine, and may have objects of earlier commands.
    in_place: ClassVar[bool] = False
    note: Callable[[str], None]
    is_ours: Callable[[Path], bool]
    cuda_home: Path | None = None
    # By --archs, and for a command that names none. See `archs.choose` for the third.
    chosen: Sequence[Arch] = ()
    default: Sequence[Arch] = ()
    forced: Collection[Arch] = ()
    # The user's further flags.
    cxx_flags: Sequence[str] = ()
    nvcc_flags: Sequence[str] = ()
    cxx11_abi: bool = True
    # The oldest C++ that torch's headers take.
    standard: int = 17
    # Changes the paths that stand for others. It gets the call's folder too.
    redirect: Callable[[Option, Path], Option] = lambda option, cwd: option
    # The toolkit's architectures.
    offered: Sequence[Arch] = ()

    def read(self, call: Call) -> list[Option]:
        """The options of a call, as it is to run."""
        is_nvcc = call.program == "nvcc"
        typed = options.parse(self._words(call), is_nvcc, call.cwd)
        typed = [self.redirect(option, call.cwd) for option in typed]
        if call.is_probe or "-dryrun" in {option.name for option in typed}:
            # A build system reads what nvcc then prints and keeps.
            shown = ("-v", "-keep", "-keep-dir")
            typed = [replace(o, kind=Kind.QUESTION) if o.name in shown else o for o in typed]
        uses_torch = any("/torch/include" in folder for folder in values(typed, *_FOLDERS))
        result = [new for old in typed for new in self._changed(old, call.cwd, uses_torch)]
        return self._with_archs(result, call) if is_nvcc and values(result, "") else result

    def _words(self, call: Call) -> list[str]:
        first, last = [], list(self.cxx_flags)
        if call.program == "nvcc":
            first = shlex.split(call.variables.get("NVCC_PREPEND_FLAGS", ""))
            last = [*shlex.split(call.variables.get("NVCC_APPEND_FLAGS", "")), *self.nvcc_flags]
        if not self.cxx11_abi and not any("_GLIBCXX_USE_CXX11_ABI" in w for w in call.arguments):
            first.append("-D_GLIBCXX_USE_CXX11_ABI=0")
        for name, option in _VARIABLES.items():
            folders = filter(None, call.variables.get(name, "").split(os.pathsep))
            last += [word for folder in folders for word in (option, folder)]
        return [*first, *call.arguments, *last]

    def _changed(self, option: Option, cwd: Path, uses_torch: bool) -> Iterator[Option]:
        text = str(option)
        if option.kind is Kind.DROPPED or option.name == "-g" or _UNUSED.fullmatch(text):
            return
        for pattern, reason in _LEFT_OUT.items():
            if re.fullmatch(pattern, text):
                self.note(f"{text} is left out: {reason}")
                return
        is_path = option.name in (*_FOLDERS, "")
        if is_path and self.cuda_home and (system := _SYSTEM_CUDA.match(option.value)):
            self.note(f"the pinned CUDA stands for {system[0]}")
            option = option.with_value(f"{self.cuda_home}{option.value[system.end() :]}")
        if option.name in _FOLDERS and not self.is_ours(cwd / option.value):
            if (cwd / option.value).is_dir():
                self.note(f"{text} is left out: nothing of this machine reaches a build")
        elif option.name == "-std" and uses_torch and _is_older(option.value, self.standard):
            self.note(f"{option.value} is too old for this torch, so C++{self.standard} is used")
            yield option.with_value(_STANDARD.sub(rf"\1++{self.standard}", option.value))
        else:
            yield option

    def _with_archs(self, typed: list[Option], call: Call) -> list[Option]:
        own = archs.named(typed, self.offered)
        if "native" in values(typed, "-arch") and not self.chosen:
            raise Error(f"the project compiles for the GPU that is present. {ASK_FOR_ARCHS}")
        if call.is_probe:
            # One architecture answers a probe, if it asks for those that we have told it.
            is_told = own and set(map(archs.gpu, own)) == set(map(archs.gpu, self.default))
            codes = own[:1] if is_told else ()
        elif {"-cubin", "-ptx", "-optix-ir", "-E"} & {option.name for option in typed}:
            codes = ()  # These take one architecture, and the project knows which it needs.
        else:
            codes = archs.choose(own, self.chosen, self.forced) or tuple(self.default)
            if own and codes != own:
                before, after = (" ".join(map(str, each)) for each in (own, codes))
                self.note(f"files that the project compiles for {before} get {after}")
        if not codes:
            return typed
        return [o for o in typed if o.kind is not Kind.ARCHITECTURE] + archs.as_options(codes)

    def for_compile(self, typed: Sequence[Option]) -> list[Option]:
        """The options for a preprocessed file. It has lost the comments that excuse warnings."""
        unused = (Kind.ARCHITECTURE, Kind.DEPENDENCIES, Kind.PREPROCESSOR)
        return [o for o in typed if o.kind not in unused and not makes_warnings_errors(o)]

    def for_link(self, typed: Sequence[Option]) -> list[Option]:
        """The options for GCC's link of a shared library."""
        kept = []
        for option in typed:
            if option.name in ("-ffast-math", "-Ofast", "-funsafe-math-optimizations"):
                self.note(f"{option} is left out of links: an import would change all arithmetic")
            elif option.name == "-l" and _COMES_WITH_TORCH.fullmatch(option.value):
                words = ("-Wl,--push-state,--as-needed", *option.words, "-Wl,--pop-state")
                kept.append(replace(option, words=words))
            else:
                kept.append(option)
        return kept


def makes_warnings_errors(option: Option) -> bool:
    return option.name.startswith(("-Werror", "-pedantic-errors"))


def needs_torch(variant: Variant, is_imported: bool, typed: Iterable[Option]) -> bool:
    """A torch that was only assumed counts once the build has imported or named it."""
    mentions = (re.search(r"/torch/(include|lib)", option.value) for option in typed)
    return variant.has_torch and (not variant.assumes_torch or is_imported or any(mentions))


def uses_openmp(option: Option) -> bool:
    return bool(re.fullmatch(r"-fopenmp|-l ?gomp|[^-].*/libgomp\.so[.\d]*", str(option)))
