"""CART from sorted lists."""
