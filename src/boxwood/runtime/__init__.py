"""What every layer runs on: compiled kernels, threads, progress and safe file writing."""
