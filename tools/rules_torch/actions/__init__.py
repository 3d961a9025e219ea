"""Small programs that build actions run."""
