"""Choosing the kernel, warps and solver by trial fits."""
