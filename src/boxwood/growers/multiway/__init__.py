"""Trees with a branch per value or group of values: ID3, C4.5 and CHAID."""
