"""Regions of a volume, and the operations on them."""
