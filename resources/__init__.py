"""Weights and icons."""
