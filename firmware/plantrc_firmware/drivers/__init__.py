"""One module per chip, named as in the rig file, each with a class `Driver(bus, config)`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plantrc_firmware.interfaces import Bus, Config


def load_driver(config: "Config", buses: "dict[int, Bus]") -> "Any":
    """Imports on demand, so that chips which a rig lacks cost no memory."""
    module = __import__("plantrc_firmware.drivers." + config["driver"], None, None, ["Driver"])
    return module.Driver(buses[config["bus"]], config)
