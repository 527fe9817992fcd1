"""The run folder: the stored format that the recorder writes and analysis reads."""
