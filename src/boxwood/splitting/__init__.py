"""Finding a node's best split, for any grower."""
