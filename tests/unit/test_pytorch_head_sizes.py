"""The edits by which flash attention does with fewer kernels."""

from support.pytorch import with_patch


def edited(name):
    return with_patch("flash_head_sizes.patch")[name]


def test_no_choice_of_a_kernel_is_left_to_upstreams_list():
    text = edited("flash_api.cpp")
    assert "HEADDIM_SWITCH" not in text
    assert "head_size_rounded = round_multiple" not in text
    assert "c10::SymInt(256)" not in edited("sdp_utils.cpp")
    assert "BOOL_SWITCH(params.knew_ptr" not in edited("flash_fwd_launch_template.h")
