"""What a state can predict: scores, baselines, intervals and verdicts."""
