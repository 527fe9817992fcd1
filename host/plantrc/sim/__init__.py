"""The virtual board: the real firmware on simulated chips, in a simulated chamber with a plant."""
