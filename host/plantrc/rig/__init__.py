"""The rig file: what is wired to the board, its calibration, and the plant's limits."""
