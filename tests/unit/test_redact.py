import subprocess

import pytest

from rules_torch import redact
from rules_torch.errors import Error
from support import ROOT

SECRETS = [
    "--remote_header=Authorization=Bearer hunter2",
    "--remote_cache_header=x-buildbuddy-api-key=hunter2",
    "--bes_header x-key=hunter2",
    "--remote_cache=https://me:hunter2@cache.example/a",
    "--remote_cache=grpcs://me:p@hunter2@cache.example",
    "git+https://hunter2@git.example/a.git",
    "https://blobs.example/a.whl?sv=1&sig=hunter2&x=1",
    "https://s3.example/a?X-Amz-Security-Token=hunter2",
    "https://conda.example/t/ab-hunter2/channel",
    "--action_env=HF_TOKEN=hunter2",
    "--repo_env=AWS_SECRET_ACCESS_KEY=hunter2",
    "--password=hunter2",
    "{'Authorization': 'Basic hunter2'}",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_credential_is_hidden(secret):
    for shown in (redact.text(secret), redact.command([secret]), str(Error(f"`{secret}` fails"))):
        assert "hunter2" not in shown
        assert redact.HIDDEN in shown


def test_only_the_secret_goes():
    words = ["--remote_header", "Cookie=a b c", "--x=https://me:pw@host/a?token=t&page=2", "//:a"]
    shown = ["--remote_header", "Cookie=***", "--x=https://***@host/a?token=***&page=2", "//:a"]
    assert redact.words(words) == shown
    assert redact.text("`a --bes_header=K=v --b` fails") == "`a --bes_header=K=*** --b` fails"


@pytest.mark.parametrize(
    "plain",
    [
        "@rules_torch//:wheel --@rules_torch//bazel/flags:cuda=cpu",
        "https://host/@scope/a.whl#sha256=12",
        "-DNUM_TOKENS=4 -DTOKENIZER=bpe",
        "--credential_helper=host=/bin/helper",
        "--remote_cache=grpcs://host:443",
    ],
)
def test_other_text_stays(plain):
    assert redact.text(plain) == plain


@pytest.mark.parametrize("line", ["release release.toml dist --dry-run", "store", "wheel ."])
def test_commands_echo_no_credential(tmp_path, line):
    (tmp_path / "release.toml").write_text('[builds.a]\ntargets = ["//:wheel"]\n')
    command = [ROOT / "tools/command", *line.split(), SECRETS[0], SECRETS[3]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "--remote_header=Authorization=***" in result.stdout + result.stderr
    assert "hunter2" not in result.stdout + result.stderr
