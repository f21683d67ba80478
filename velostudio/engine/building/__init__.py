"""From known rows, an image and wells to an ensemble of velocity models."""
