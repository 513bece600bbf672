"""Pure functions on arrays, usable from a notebook. Members are on axis 0."""
