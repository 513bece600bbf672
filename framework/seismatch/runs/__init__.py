"""Getting simulations done, once each."""
