"""Growing CART from sums by bin, for rows that are kept in many blocks."""
