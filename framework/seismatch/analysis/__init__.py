"""What is done with a stored study: scores, the verdict, comparisons, forecasts and exports."""
