"""The compiled engine, built from ``pyx/``."""
