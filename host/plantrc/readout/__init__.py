"""Linear readouts: moments of the rows, ridge on those moments, splits and saved models."""
