"""Measures of speed, and simulations with a known truth. The tests use them too."""
