"""How close the updaters come to the Bayesian answer. All data are synthetic."""
