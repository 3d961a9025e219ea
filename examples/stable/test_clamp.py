import pytest
import torch
from stable_clamp import clamp

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_values_match_torchs_own(device):
    torch.manual_seed(0)
    values = torch.randn(37, 1001, device=device).t()
    assert torch.equal(clamp(values, 0.5), values.clamp(-0.5, 0.5))


def test_another_type_is_refused():
    with pytest.raises(RuntimeError, match="must be float32"):
        clamp(torch.arange(3), 1.0)
