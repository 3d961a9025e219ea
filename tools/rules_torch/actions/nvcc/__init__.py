"""The phases of nvcc, run one at a time."""
