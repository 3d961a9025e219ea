"""What runs among a project's own programs. It must work on every Python that a wheel is for."""
