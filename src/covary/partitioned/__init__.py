"""A GP whose rows lie in partitions on a Dask cluster, and stay there."""
