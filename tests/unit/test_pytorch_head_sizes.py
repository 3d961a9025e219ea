"""The edits by which flash attention does with fewer kernels."""

import pytest

from rules_torch.actions.pytorch import head_sizes
from rules_torch.errors import Error
from support.packages import tree


def edited(name):
    (path,) = (tree("pytorch") / "aten/src/ATen/native/transformers/cuda").rglob(name)
    return head_sizes.edited(name, path.read_text())


def test_no_choice_of_a_kernel_is_left_to_upstreams_list():
    text = edited("flash_api.cpp")
    assert "HEADDIM_SWITCH" not in text
    assert "head_size_rounded = round_multiple" not in text
    assert "c10::SymInt(256)" not in edited("sdp_utils.cpp")
    assert "BOOL_SWITCH(params.knew_ptr" not in edited("flash_fwd_launch_template.h")


def test_another_source_is_refused():
    with pytest.raises(Error, match="--flash_head_sizes=all"):
        head_sizes.edited("sdp_utils.cpp", "int other;")
