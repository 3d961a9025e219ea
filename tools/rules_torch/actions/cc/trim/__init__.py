"""Takes out of a preprocessed file what it never names of the big libraries' headers."""
