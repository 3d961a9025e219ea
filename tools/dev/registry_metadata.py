"""Print the module's metadata for the Bazel Central Registry, in a workflow on GitHub.

The registry's publisher fills in no names there, and the registry asks for a maintainer.
That is the account that publishes.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from rules_torch.launcher import ROOT


def metadata(variables: Mapping[str, str]) -> dict[str, object]:
    """The template in `.bcr`, filled in from a workflow's variables."""
    template = (ROOT / ".bcr" / "metadata.template.json").read_text(encoding="utf-8")
    filled: dict[str, object] = json.loads(
        template.replace("{OWNER}/{REPO}", variables["GITHUB_REPOSITORY"])
    )
    account, number = variables["GITHUB_ACTOR"], int(variables["GITHUB_ACTOR_ID"])
    publisher = {"name": account, "github": account, "github_user_id": number}
    return filled | {"maintainers": filled["maintainers"] or [publisher]}


if __name__ == "__main__":
    print(json.dumps(metadata(os.environ)))
