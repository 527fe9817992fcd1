"""The libraries that only photographs, networks and rasters need."""

from plantrc.extras import require_extra

_NETWORK_LIBRARIES = (
    "PIL",
    "pillow_heif",
    "platformdirs",
    "torch",
    "transformers",
    "huggingface_hub",
    "safetensors",
)


def require_networks() -> None:
    require_extra("traits", *_NETWORK_LIBRARIES)


def require_rasters() -> None:
    require_extra("traits", "rasterio")
