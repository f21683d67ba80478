"""Noise schedules and samplers, as functions of a denoiser."""
