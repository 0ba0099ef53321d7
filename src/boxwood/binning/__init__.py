"""From values to bins, and from a cut between bins back to a threshold."""
