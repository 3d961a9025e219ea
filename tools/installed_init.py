"""rules_torch, as pip installs it. The programs lie among the rules, as they do in a checkout."""

import os

__path__ = [os.path.join(os.path.dirname(__file__), "rules", "tools", "rules_torch")]
