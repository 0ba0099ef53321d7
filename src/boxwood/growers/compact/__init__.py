"""The search for the best tree within a leaf budget."""
