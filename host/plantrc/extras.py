"""Libraries that come only with one of plantrc's extras."""

from importlib.util import find_spec

from plantrc.errors import PlantrcError


def require_extra(extra: str, *modules: str) -> None:
    """Finds the modules without importing them: torch alone takes longer than a run on cached features."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise PlantrcError(
            f"this needs the {extra} extra ({', '.join(missing)} not found); "
            f"in plantrc's checkout, run: pip install '.[{extra}]'"
        )
