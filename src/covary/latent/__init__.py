"""GPs whose inputs are not observed: the GPLVM and the deep GP."""
