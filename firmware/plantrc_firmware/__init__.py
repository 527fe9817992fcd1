"""The board's program. Clock, link, storage and buses are passed in, so it also runs as the virtual board."""
