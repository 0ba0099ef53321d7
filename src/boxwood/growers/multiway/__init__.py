"""ID3, C4.5 and CHAID, whose nodes can have many branches. Start at `grower.py`."""
