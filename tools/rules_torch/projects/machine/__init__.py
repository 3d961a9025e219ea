"""The folder in which a project is built, laid out as the same machine wherever it lies."""
