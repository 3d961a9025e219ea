"""What runs in the same process as a project's setup.py, on the Python that the wheel is for."""
