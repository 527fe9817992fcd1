"""What every command has in common: the layout of its help, `--json`, and a sign of life."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from plantrc.cli.outcome import Outcome
from plantrc.cli.progress import working


class Option(click.Option):
    """`left_out` says in words what happens without the option, where no plain default does."""

    def __init__(self, *flags: str, help: str, left_out: str | None = None, **settings: Any) -> None:
        if settings.get("multiple"):
            help += " May be repeated."
        super().__init__(flags, help=help, show_default="flag_value" not in settings, **settings)
        self.left_out = left_out

    def get_help_extra(self, ctx: click.Context) -> Any:
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)  # a value outside it is refused with the range
        if self.left_out:
            extra["default"] = self.left_out
        elif isinstance(self.default, tuple):
            extra["default"] = " ".join(self.default)  # as it is typed
        return extra


def argument(name: str, kind: Any = None, **settings: Any) -> click.Argument:
    return click.Argument([name], type=kind, **settings)


def take(values: dict[str, Any], options: Sequence[click.Parameter]) -> dict[str, Any]:
    """Move the values of these options out of `values`."""
    return {str(option.name): values.pop(str(option.name)) for option in options}


def given_flags() -> dict[str, str]:
    """The options that the user typed, by the name of their value."""
    context = click.get_current_context()
    return {
        option.name: option.opts[-1]
        for option in context.command.params
        if isinstance(option, Option)
        and option.name
        and context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE
    }


_JSON = Option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
_Work = Callable[..., Outcome | None]


class Command(click.Command):
    """Runs a function that returns an `Outcome`, and prints that.

    The few `params` that matter come first in the help, and the `sections` after them. `doing` is shown
    while the function runs. A command that is `endless` has no outcome, and so no `--json`.
    """

    def __init__(
        self,
        name: str,
        work: _Work,
        params: Sequence[click.Parameter],
        sections: Mapping[str, Sequence[Option]],
        doing: str | None,
        endless: bool,
    ) -> None:
        self.sections, self.doing = sections, doing
        self._lesser = [option for options in sections.values() for option in options]
        text = inspect.getdoc(work) or ""
        every = [*params, *self._lesser, *([] if endless else [_JSON])]
        super().__init__(name, callback=work, params=every, help=text, short_help=text.partition("\n")[0])

    def invoke(self, ctx: click.Context) -> None:
        as_json = ctx.params.pop("as_json", False)
        with working(self.doing):
            outcome = super().invoke(ctx)
        if outcome:
            outcome.report(as_json)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        main = [param for param in self.get_params(ctx) if param not in self._lesser]
        for title, params in {"Options": main, **self.sections}.items():
            records = [param.get_help_record(ctx) for param in params if isinstance(param, click.Option)]
            with formatter.section(title):
                formatter.write_dl(list(filter(None, records)), col_max=28)


def command(
    name: str,
    *params: click.Parameter,
    sections: Mapping[str, Sequence[Option]] | None = None,
    doing: str | None = None,
    endless: bool = False,
) -> Callable[[_Work], Command]:
    return lambda work: Command(name, work, params, sections or {}, doing, endless)


class Group(click.Group):
    """Lists its commands by job and in the order of use, not of the alphabet."""

    def __init__(
        self, name: str, help: str, sections: Mapping[str, Sequence[click.Command]], **settings: Any
    ) -> None:
        self.sections = sections
        commands = [each for section in sections.values() for each in section]
        super().__init__(name, commands, help=help, short_help=help.partition("\n")[0], **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:{width}}", each.short_help or "") for each in commands])
