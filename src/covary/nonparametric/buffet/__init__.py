"""The linear-Gaussian latent feature model under an Indian buffet prior, on standardised rows."""
