import pytest
import torch
from swish.__main__ import check


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_gradients_match_torchs_own(dtype, capsys):
    check("cpu", dtype)
    assert f"match torch {torch.__version__}" in capsys.readouterr().out
