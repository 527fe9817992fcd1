"""Errors whose message is meant for the user; the command line prints them without a traceback."""

_MAX_LISTED = 20


class PlantrcError(Exception):
    """Something that the user can put right. The message names the cause and, where it can, the fix."""


def refuse_if_any(problems: list[str]) -> None:
    """Report the mistakes in a file together, so that one pass of editing mends them all."""
    if problems:
        unlisted = len(problems) - _MAX_LISTED
        raise PlantrcError("\n".join(problems[:_MAX_LISTED] + [f"... and {unlisted} more"] * (unlisted > 0)))
