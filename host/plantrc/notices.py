"""What a user should know of a result, though it is no error."""

from collections.abc import Iterable

import click


def print_notices(notices: Iterable[str]) -> None:
    """On stderr, so that they are seen when the result is piped or saved."""
    for notice in notices:
        click.secho(f"Note: {notice}", fg="yellow", err=True)
