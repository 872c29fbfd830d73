"""Learning hyperparameters: their mode, and draws about it."""
