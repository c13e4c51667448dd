"""Gradient boosting without estimators."""
