"""Procedural geology, simulated surveys and the training loop."""
