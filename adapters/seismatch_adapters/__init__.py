"""The built-in components that touch the outside world: files, programs and clusters."""
