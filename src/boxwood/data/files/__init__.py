"""From files as people save them to typed frames, and back."""
