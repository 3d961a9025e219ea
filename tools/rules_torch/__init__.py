"""The programs behind rules_torch's actions and commands."""
