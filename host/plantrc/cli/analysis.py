"""Commands that train, evaluate and apply readouts."""

import click

COMMANDS: list[click.Command] = []
