"""Typed values that everything shares. Lengths are metres, times seconds and velocities m/s."""
