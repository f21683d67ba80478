"""The window. It shows the study and sends it commands."""
