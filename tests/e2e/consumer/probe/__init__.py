"""Import torch first: it loads the libraries that `_C` needs."""
