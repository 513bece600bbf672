"""Fitting a rock physics to well logs."""
