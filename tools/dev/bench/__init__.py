"""The benchmark against CMake with Ninja, under ccache and under sccache."""
