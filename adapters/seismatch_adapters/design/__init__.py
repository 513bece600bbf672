"""Design matrices: a table with one row of scalars for each member."""
