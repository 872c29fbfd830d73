"""Files and data frames to numbers."""
