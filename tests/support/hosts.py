"""What differs between the machines that run the tests."""

import subprocess

import pytest

_UNSHARE = "unshare --user --map-root-user --mount true"
HAS_NAMESPACES = not subprocess.run(_UNSHARE, shell=True, capture_output=True).returncode

needs_namespaces = pytest.mark.skipif(
    not HAS_NAMESPACES, reason="this host restricts user namespaces, as Ubuntu 24.04 does"
)
# The sandbox that Bazel then uses.
LOCAL = "linux-sandbox" if HAS_NAMESPACES else "processwrapper-sandbox"
