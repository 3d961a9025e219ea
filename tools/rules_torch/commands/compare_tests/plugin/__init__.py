"""What pytest loads in the environment of a wheel."""
