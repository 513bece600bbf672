"""The mathematics of the iterated regression smoother. docs/smoother.md has its equations."""
