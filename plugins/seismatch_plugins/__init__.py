"""The built-in mathematical components. Their pure functions are in `maths`."""
