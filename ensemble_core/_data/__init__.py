"""The input layer: the only place that knows table libraries and sparse formats."""
