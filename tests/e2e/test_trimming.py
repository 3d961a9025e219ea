"""With torch's real headers, a trimmed file has the functions and variables of the whole."""

import subprocess

import pytest

from rules_torch.actions.cc.trim.attempt import trimmed
from support import trimming
from support.packages import binutil, tree

SOURCE = """
#include <torch/extension.h>
#include <torch/script.h>
using namespace torch::autograd;
struct Twice : Function<Twice> {
  static at::Tensor forward(AutogradContext* context, at::Tensor x) {
    context->saved_data["sizes"] = x.sizes();
    return x * 2;
  }
  static variable_list backward(AutogradContext*, variable_list x) { return {2 * x[0]}; }
};
at::Tensor twice(at::Tensor x, std::optional<int64_t> n) {
  TORCH_CHECK(x.dim() == n.value_or(1), "wrong: ", x.sizes(), x.device(), x.scalar_type());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "twice", [&] {
    x.accessor<scalar_t, 1>()[0] += std::abs(x.max().item<scalar_t>());
  });
  x.index_put_({torch::indexing::Slice(1)}, torch::tensor({1, 2}));
  return Twice::apply(torch::nn::functional::relu(x));
}
TORCH_LIBRARY(trimmed, m) { m.def("twice", twice); }
PYBIND11_MODULE(trimmed, m) { m.def("twice", &twice, py::arg("x"), py::arg("n") = py::none()); }
"""


@pytest.mark.full
@pytest.mark.parametrize("torch", ["2.6", "2.13", "2.16"])
def test_each_function_and_variable_is_the_same(tmp_path, torch):
    def gcc(source, *flags):
        (tmp_path / "a.cpp").write_bytes(source)
        driver, sysroot = str(binutil("gcc")), tree("sysroot-2.28") / "sysroot"
        command = [driver, f"-B{driver.removesuffix('gcc')}", f"--sysroot={sysroot}", "-std=c++20"]
        return subprocess.check_output([*command, "-w", *flags, "a.cpp"], cwd=tmp_path)

    def compiled(source, name):
        gcc(source, "-fpreprocessed", *trimming.FLAGS, "-c", "-o", name)
        return tmp_path / name

    headers = tree(f"torch-{torch}") / "torch/include"
    folders = [headers, headers / "torch/csrc/api/include"]
    folders.append(tree("python-3.12") / "include/python3.12")
    source = gcc(SOURCE.encode(), "-E", *(f"-I{each}" for each in folders))
    text = trimmed(source).text
    assert 0 < len(text.split()) < len(source.split()) / 2
    whole = compiled(source, "whole.o")
    assert trimming.changed_symbols(whole, compiled(text, "trimmed.o")) == []
    other = compiled(text.replace(b"return x * 2;", b"return x * 3;"), "other.o")
    assert ["Twice7forward" in name for name in trimming.changed_symbols(whole, other)] == [True]
