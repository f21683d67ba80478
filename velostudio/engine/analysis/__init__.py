"""Statistics and scores of ensembles."""
