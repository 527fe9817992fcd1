"""A time-indexed table with units and roles: all that analysis knows of where data came from."""
