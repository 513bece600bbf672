"""Pages that show studies."""
