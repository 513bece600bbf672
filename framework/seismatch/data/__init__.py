"""Observed data: data sets, blocks of surveys, their reduction, and the synthetic data of twins."""
