"""Grids, searches and populations of runs. docs/sweeps.md describes them."""
