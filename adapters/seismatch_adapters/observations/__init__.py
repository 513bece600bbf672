"""Readers of observed data."""
