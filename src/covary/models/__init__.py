"""The estimators, and their file."""
