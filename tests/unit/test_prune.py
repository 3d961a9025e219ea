"""Cutting bitcode down to what the kernels reach, with the pinned LLVM."""

import ctypes
import gzip
import hashlib
import json
import sys

import pytest

from rules_torch.actions.nvcc import bitstream, llvm, prune
from rules_torch.launcher import ROOT
from support.packages import tree

MODULE = """
@llvm.used = appending global [1 x void (i32*)*] [void (i32*)* @kernel], section "llvm.metadata"
@"_Z6kernel$NUMBER" = internal global i32 1
@"_Z6public$7" = global i32 2
UNCALLED
define void @kernel(i32*) !dbg !3 {
  %2 = load i32, i32* @"_Z6kernel$NUMBER", !dbg !4
  %3 = call i32 @llvm.NVVM.abs.i(i32 %2), !dbg !4
  store i32 %3, i32* %0
  ret void
}
declare i32 @llvm.NVVM.abs.i(i32)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: NoDebug)
!1 = !DIFile(filename: "llvm.nvvm.cu", directory: "")
!2 = !{i32 1, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "kernel", file: !1, line: 1, isDefinition: true, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
"""
UNCALLED = """
@"_Z4dead$3" = internal global i8 0
define internal i8* @dead() { ret i8* @"_Z4dead$3" }
"""


@pytest.fixture
def library(monkeypatch):
    monkeypatch.setenv("CUDA_TOOL_LIBRARIES", str(tree("gcc-11") / "runtime"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tools"))
    return str(tree("llvmlite") / "llvmlite/binding/libllvmlite.so")


def bitcode(library, number="9", uncalled="", kind=3):
    """As NVIDIA's front end writes it, with an intrinsic and a kind that LLVM 7 would not keep."""
    call, error = llvm.Library(library), ctypes.c_char_p()
    text = MODULE.replace("NUMBER", number).replace("UNCALLED", uncalled)
    module = call("ParseAssembly", call("ContextCreate"), text.encode(), ctypes.byref(error))
    assert module, error.value
    start, size = ctypes.c_void_p(), ctypes.c_size_t()
    call("WriteBitcodeToString", module, ctypes.byref(start), ctypes.byref(size))
    code = bitstream.renamed(ctypes.string_at(start, size.value), b"llvm.NVVM.", b"llvm.nvvm.")
    return bitstream.replaced(code, bitstream.emission_kind(code), kind)


@pytest.fixture
def pruned(library, tmp_path):
    return lambda code: prune.pruned(code, library, tmp_path / "summary")


def test_uncalled_functions_and_the_count_of_temporaries_make_no_difference(library, pruned):
    first, second = bitcode(library), bitcode(library, "10000", UNCALLED)
    assert first != second
    assert pruned(first) == pruned(second)


@pytest.mark.parametrize("kind", [0, 3])
def test_intrinsics_public_names_and_line_information_are_kept(library, pruned, kind):
    result = pruned(bitcode(library, kind=kind)).bitcode
    assert bitstream.emission_kind(result).value == kind
    for name in b"llvm.nvvm.abs.i", b"_Z6public$7", b"_Z6kernel$t0", b"llvm.nvvm.cu":
        assert name in result


def test_another_llvms_bitcode_is_left_alone(library, pruned, monkeypatch):
    code = bitcode(library, uncalled=UNCALLED)
    assert bitstream.producer(code) == "LLVM7.0.0"
    monkeypatch.setattr(bitstream, "producer", lambda _: "LLVM99.0.0")
    assert pruned(code).bitcode == code
    assert not pruned(code).digest()


@pytest.mark.parametrize(
    ("annotation", "callee", "digest"),
    [
        ('!"kernel", i32 1', "expf", "HASH"),
        ('!"maxntidx", i32 128, !"minctasm", i32 4', "expf", "HASH bounded"),
        ('!"kernel", i32 1, !"maxntidx", i32 1024', "expf", "HASH bounded"),
        ('!"cluster_dim_x", i32 2', "expf", ""),
        ('!"kernel", i32 1', "__vadd2", ""),
        ('!"kernel", i32 1', "tgammaf", ""),
    ],
)
def test_what_the_optimizer_treats_by_architecture_is_not_shared(
    library, pruned, annotation, callee, digest
):
    more = f"""
declare void @{callee}()
declare void @__vsub4()
define void @second() {{ call void @{callee}()  ret void }}
!nvvm.annotations = !{{!9}}
!9 = !{{void ()* @second, {annotation}}}
!restricted.members = !{{!10}}
!10 = !{{!"Row", i32 0}}
"""
    result = pruned(bitcode(library, uncalled=more))
    assert result.digest() == digest.replace("HASH", hashlib.sha256(result.bitcode).hexdigest())


@pytest.mark.parametrize("harm", ["debug information", "structure"])
def test_what_llvm_does_not_take_whole_is_passed_on(library, tmp_path, monkeypatch, capsys, harm):
    code = bitcode(library, uncalled=UNCALLED)
    if harm == "structure":
        code += b"\0"
    else:
        monkeypatch.setattr(prune, "_LINE_TABLES_ONLY", 3)
    plan, source, output, digest = (tmp_path / name for name in ("plan", "in", "out", "digest"))
    unequal = tmp_path / "unequal"
    plan.write_text(json.dumps({"cicc": ["cicc"]}))
    source.write_bytes(gzip.compress(code))
    monkeypatch.setattr(
        sys, "argv", ["prune", *map(str, (plan, library, source, output, digest, unequal))]
    )
    prune.main()
    assert gzip.decompress(output.read_bytes()) == code
    assert (digest.read_text(), unequal.read_text()) == ("", "all")
    assert f"another torch may not reuse the kernels of {source}" in capsys.readouterr().err
