"""Reading nvcc's plan, and taking the machine and the architecture out of its results."""

import json
import re

import pytest

from rules_torch.actions.nvcc import cicc_stages, device, ptx, unit
from rules_torch.actions.nvcc.plan import Plan

DRY_RUN = """\
#$ _HERE_=/abs/kit/bin
#$ INCLUDES="-I/abs/kit/bin/../include"
#$ "g"/x-gcc -D__CUDA_ARCH_LIST__=900 -E -D "A=b c" "-I/abs/kit/bin/../include" "UNIT.cu" -o \
"KEPT/UNIT.cpp4.ii"
#$ cudafe++ --orig_src_path_name "/abs/UNIT.cu" --gen_c_file_name "KEPT/UNIT.cudafe1.cpp" \
--stub_file_name "UNIT.compute_90a.cudafe1.stub.c" --gen_module_id_file --module_id_file_name \
"KEPT/UNIT.module_id" "KEPT/UNIT.cpp4.ii"
#$ "$CICC_PATH/cicc" -arch compute_90a "KEPT/UNIT.cpp1.ii" -o "KEPT/UNIT.ptx"
#$ ptxas -arch=sm_90a "KEPT/UNIT.ptx" -o "KEPT/UNIT.sm_90a.cubin"
#$ fatbinary --create="KEPT/UNIT.fatbin" --ident="UNIT.cu" \
"--image3=kind=elf,sm=90a,file=KEPT/UNIT.sm_90a.cubin" \
"--image3=kind=ptx,sm=90a,file=KEPT/UNIT.ptx" --embedded-fatbin="KEPT/UNIT.fatbin.c"
#$ rm KEPT/UNIT.fatbin
"""


def plan(text=DRY_RUN):
    return Plan(text, "kit", "12.1", "500,900")


def test_a_gcc_phase_has_the_fixed_arch_list_and_no_path_of_the_machine():
    assert plan().gcc(".cpp4.ii").splitlines() == [
        "-D__CUDA_ARCH_LIST__=500,900",
        "-E",
        "-D",
        r"A=b\ c",
        "-Ikit/include",
    ]


def test_the_front_end_names_no_architecture_and_reads_our_module_id():
    assert " ".join(plan().tool("cudafe++")) == (
        "kit/bin/cudafe++ --orig_src_path_name @name@ --gen_c_file_name @output@ "
        "--stub_file_name stub.c --module_id_file_name @scratch@/module_id @input@"
    )


def test_a_suffix_reaches_cicc_ptxas_and_the_fatbin():
    tools = {name: json.loads(plan().phase(name))[name] for name in ("cicc", "ptxas", "fatbinary")}
    assert tools["cicc"] == ["kit/nvvm/bin/cicc", "-arch", "compute_90a", "@input@", "-o", "@ptx@"]
    assert tools["ptxas"] == ["kit/bin/ptxas", "-arch=sm_90a", "@ptx@", "-o", "@cubin@"]
    assert tools["fatbinary"][1:] == [
        "--create=@scratch@/fatbin",
        "--ident=@name@",
        "--image3=kind=elf,sm=90a,file=@sm_90a@",
        "--image3=kind=ptx,sm=90a,file=@compute_90a@",
    ]


def test_an_architecture_in_copts_is_refused():
    with pytest.raises(SystemExit, match=r"ptxas 2 times.*--cuda_archs"):
        plan(DRY_RUN + '#$ ptxas -arch=sm_80 "KEPT/a.ptx" -o "KEPT/a.cubin"\n').tool("ptxas")


def test_module_ids_are_identifiers_that_tell_files_of_one_name_apart():
    ids = {unit.module_id(name) for name in ("a/lib/k-1.cu", "b/lib/k-1.cu", "a/lib/ké.cu")}
    assert len(ids) == 3
    assert all(re.fullmatch(r"\w+", each, re.ASCII) for each in ids)


def test_stubs_of_two_architectures_become_equal_unless_their_kernels_differ():
    def stub(folder, number, kernel):
        text = (
            f'#include "U.fatbin.c"\n# 1 "{folder}/stub.c"\nf(__T{number}, {kernel}, __T{number})'
        )
        return device.portable_stub(text, folder, "a.cu")

    assert stub("sm_80.tmp", 12, "k") == stub("sm_90.tmp", 345, "k")
    assert stub("sm_80.tmp", 12, "k") != stub("sm_90.tmp", 12, "other")


def test_a_stub_of_an_unknown_shape_is_refused():
    with pytest.raises(SystemExit, match="includes 0 fatbins"):
        device.portable_stub("int x;", "tmp", "a.cu")


def call(target, before, rest=b""):
    return (
        b"\tmov.u64 \t%rd10, _ZN4PairC1Ev;\n" + before + b"\t{ // callseq 7, 0\n"
        b"\t.param .b64 param0;\n\tst.param.b64 \t[param0+0], %rd9;\n"
        + (b"\tprototype_7 : .callprototype ()_ (.param .b64 _);\n" if rest else b"")
        + b"\tcall \n\t" + target + b", \n\t(\n\tparam0\n\t)" + rest + b";\n\t} // callseq 7\n"
    )  # fmt: skip


def test_a_call_through_an_address_just_taken_becomes_direct():
    prototype = b"\n\t, prototype_7"
    assert ptx.direct_calls(call(b"%rd10", b"", prototype)) == call(b"_ZN4PairC1Ev", b"")
    for unknown in call(b"%rd11", b"", prototype), call(b"%rd10", b"$L__BB0_1:\n", prototype):
        assert ptx.direct_calls(unknown) == unknown


def test_line_information_holds_no_folder_or_time():
    code = b'\t.file\t1 "/box/7/./a.cu", 1700000000, 42\n\t.file\t2 "/proc/self/cwd/b.h"\nret;'
    assert ptx.portable_ptx(code, b"/box/7") == b'\t.file\t1 "a.cu"\n\t.file\t2 "b.h"\nret;'


def test_line_marks_do_not_name_the_version_of_torch():
    def marks(folder):
        return b'# 7 "%btorch/include/a.h" 3\n# 1 "external/rt_torchvision/b.h"\n' % folder

    text = b'const char* kept = "external/rt_torch_2_13/";\n'
    for folder in b"external/rt_torch_2_13/", b"./external/rules_torch~~pins~rt_torch_2_6/":
        assert device.without_torch_version(marks(folder) + text) == marks(b"") + text


CICC = [
    "cicc",
    "--c++20",
    "-arch",
    "compute_90",
    "-m64",
    "-prec_div=0",
    "--stub_file_name",
    "-w",
    "@input@",
    "-o",
    "@ptx@",
]


def test_the_optimizers_command_holds_nothing_that_only_the_front_end_reads():
    front_end, optimizer = map(" ".join, cicc_stages.split(CICC, "13.0"))
    assert front_end == (
        "cicc -lgenfe --emit-llvm-bc --discard_value_names=1 --c++20 --nv_arch compute_90 --m64 "
        "--stub_file_name -w @input@ -o @ptx@"
    )
    assert optimizer == "cicc -libnvvm -arch=compute_90 -prec-div=0 @input@ -o @ptx@"


@pytest.mark.parametrize(("more", "cuda"), [(["-g"], "13.0"), (["--device-c"], "12.1")])
def test_cicc_stays_whole_with_an_untested_flag(more, cuda):
    assert cicc_stages.split([*CICC, *more], cuda) == ([*CICC, *more], [])


def test_a_tool_that_a_signal_ends_is_named(monkeypatch, capsys):
    monkeypatch.setenv("CUDA_TOOL_LIBRARIES", "")
    with pytest.raises(SystemExit, match="137"):
        unit.run_command(["/bin/sh", "-c", "kill -KILL $$"])
    assert capsys.readouterr().err == "/bin/sh: Killed\n"
