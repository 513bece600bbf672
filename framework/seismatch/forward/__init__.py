"""The forward chain: parameters → run → attributes → residual → seismic → misfit."""
