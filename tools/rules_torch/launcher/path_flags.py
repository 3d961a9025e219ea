"""Keeps the meaning of paths in Bazel's flags, for a command that runs Bazel in another folder."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from rules_torch.launcher import workspace

# Of Bazel 7 and 9. Flags that take only an absolute path, or only one in the workspace, are absent.
PLAIN = (
    "bazelrc",
    "build_event_binary_file",
    "build_event_json_file",
    "build_event_text_file",
    "disk_cache",
    "distdir",
    "downloader_config",
    "execution_log_binary_file",
    "execution_log_compact_file",
    "execution_log_json_file",
    "experimental_aquery_dump_after_build_output_file",
    "experimental_downloader_config",
    "experimental_execution_graph_log_path",
    "experimental_execution_log_compact_file",
    "experimental_remote_capture_corrupted_outputs",
    "experimental_remote_grpc_log",
    "experimental_remote_scrubbing_config",
    "experimental_repository_cache",
    "experimental_repository_resolved_file",
    "experimental_resolved_file_instead_of_workspace",
    "experimental_workspace_rules_log_file",
    "explain",
    "google_credentials",
    "memory_profile",
    "output_base",
    "output_file",
    "output_user_root",
    "profile",
    "query_file",
    "remote_analysis_json_log",
    "remote_grpc_log",
    "repo_contents_cache",
    "repository_cache",
    "sandbox_base",
    "sandbox_block_path",
    "sandbox_writable_path",
    "script_path",
    "starlark:file",
    "starlark_cpu_profile",
    "target_pattern_file",
    "test_tmpdir",
    "tls_certificate",
    "tls_client_certificate",
    "tls_client_key",
    "vendor_dir",
)
# NAME=PATH, where only a credential helper may lack the name.
_NAMED = ("credential_helper", "inject_repository", "override_module", "override_repository")
# A name without a slash is looked up on PATH.
PROGRAMS = ("credential_helper", "shell_executable", "workspace_status_command")
_LIST = "package_path"
_WITH_PATH = {f"--{name}" for name in (*PLAIN, *_NAMED, *PROGRAMS, _LIST)}


def joined(flags: Sequence[str]) -> list[str]:
    """The flags, with each `--disk_cache FOLDER` and the like as one word."""
    result: list[str] = []
    for word in flags:
        if result and result[-1] in _WITH_PATH and not word.startswith("-"):
            result[-1] += f"={word}"
        else:
            result.append(word)
    return result


def with_absolute_paths(flags: Sequence[str], folder: Path) -> list[str]:
    """The flags, with each path as it is meant in `folder`."""
    return [_flag(word, folder) for word in joined(flags)]


def _flag(word: str, folder: Path) -> str:
    flag, _, value = word.partition("=")
    if flag not in _WITH_PATH or value in ("", "true", "false"):
        return word
    name, label = flag[2:], ""
    if name in _NAMED and "=" in value:
        label, value = value[: value.index("=") + 1], value[value.index("=") + 1 :]
    if not value or (name in PROGRAMS and "/" not in value):
        return word
    paths = value.split(":") if name == _LIST else [value]
    return f"{flag}={label}" + ":".join(_absolute(path, folder) for path in paths)


def _absolute(path: str, folder: Path) -> str:
    if path.startswith("%workspace%"):
        return f"{workspace.find(folder) or folder}{path.removeprefix('%workspace%')}"
    return os.path.join(folder, os.path.expanduser(path))
