"""Files and folders of measurements, read into a `Dataset`."""
