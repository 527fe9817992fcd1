"""From a board's samples to a run folder."""
