"""Invert angle stacks for Vp, Vs and density.

A model is the logs of the three, as (property, time, inline, crossline). Stacks are (stack, time, inline, crossline).
"""
