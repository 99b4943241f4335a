"""Random streams, the scheduler of runs, and samples."""
