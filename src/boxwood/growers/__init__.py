"""The algorithms that grow a `Tree`, a package for each."""
