"""Use a living plant as a physical reservoir computer."""
