"""The depth-progressive papers' experiments, at a size that two cores can run."""
