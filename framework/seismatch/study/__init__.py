"""The study loop, and the stages between parameters and mismatch."""
