"""The options that the `traits` commands share."""

import click

from plantrc.cli.command import Option
from plantrc.cli.options import seed_option
from plantrc.cli.values import COLUMN, FILE, FILE_OR_FOLDER, FOLDER, NAME, Count

LOG = Option("--log", is_flag=True, help="Work with log10 of the traits.")
FOLD_COLUMN = Option("--fold-column", type=COLUMN, help="Your own folds, or `train` and `test`.")

PHOTOS = (
    Option("--image-column", type=COLUMN, help="The column of image paths.", left_out="image"),
    Option("--image-folder", type=FOLDER, help="Where those paths start.", left_out="beside the table"),
    Option("--skip-broken", is_flag=True, help="Name missing and broken photographs, and go on."),
    Option("--climate", type=FILE_OR_FOLDER, multiple=True, help="A WorldClim GeoTIFF, or their folder."),
    Option("--no-climate", "use_climate", flag_value=False, default=True, help="Use the images alone."),
    Option(
        "--backbone",
        "backbones",
        type=NAME,
        multiple=True,
        help="A network on Hugging Face, or its folder.",
        left_out="facebook/dinov2-small",
    ),
    Option(
        "--precision",
        type=click.Choice(["int8", "float32"]),
        help="The network's arithmetic.",
        left_out="a model's own, or int8 on x86 without an NVIDIA GPU",
    ),
)
SPLITTING = (
    FOLD_COLUMN,
    Option("--folds", type=Count(2), default=5, help="How many folds to make."),
    Option(
        "--group",
        type=COLUMN,
        multiple=True,
        help="Keep each value on one side of the split: species, site, date.",
    ),
    Option(
        "--by", type=COLUMN, multiple=True, help="Also score each group of this: biome, growth form, family."
    ),
    seed_option(default=0),
)
SPECIES = (
    Option("--species-table", type=FILE, help="Take the traits by species from a TRY-style table."),
    Option("--species-column", type=COLUMN, help="The column of species.", left_out="species"),
    Option(
        "--cap",
        type=Count(0),
        help="The most training photographs of a species, or 0 for all.",
        left_out="8 for species' means",
    ),
)
NETWORK = (
    Option(
        "--patches",
        type=Count(),
        default=512,
        help="Scale a photograph to N patches of 14 pixels.",
    ),
    Option("--fine-tune", is_flag=True, help="Also fine-tune the backbone. Slow without a GPU."),
    Option("--epochs", type=Count(1), default=10, help="The most epochs of --fine-tune."),
)
