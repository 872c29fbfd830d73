"""The Dirichlet process mixture of normal and categorical columns, on standardised rows."""
