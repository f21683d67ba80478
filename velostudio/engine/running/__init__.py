"""What `build` and `invert` share: sampling tile by tile, here or on a cluster, into a store that survives a kill."""
