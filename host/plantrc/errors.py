"""Errors whose message is meant for the user; the command line prints them without a traceback."""


class PlantrcError(Exception):
    """Something that the user can put right. The message names the cause and, where it can, the fix."""
