"""Finding a board and talking to it."""
