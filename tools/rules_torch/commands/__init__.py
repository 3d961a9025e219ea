"""What a person runs. `rules_torch.cli` has the table of names."""
