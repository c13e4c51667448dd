"""Trees without estimators: their settings, growth, arrays, prediction and sums."""
