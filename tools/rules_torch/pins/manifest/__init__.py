"""What is wanted: the manifest that people edit, and the recipes that say how to get each entry."""
