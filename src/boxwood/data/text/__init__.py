"""From columns of text, in a file or a frame, to numbers, dates, times and categories."""
