"""The quality-control pages under the slices."""
