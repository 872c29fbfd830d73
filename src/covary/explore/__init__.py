"""The page of `covary explore`. Python computes every scene, and the browser only draws it."""
