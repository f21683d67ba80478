"""The networks of Cheng et al.'s depth-progressive papers. Attribute names are the keys of their checkpoints."""
