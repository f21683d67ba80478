"""Conversion factors, kept apart so that the command line can parse them without NumPy."""

FOOT = 0.3048
