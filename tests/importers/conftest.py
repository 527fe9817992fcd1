import pytest

from plantrc.importers.loading import load_dataset


@pytest.fixture
def load_text(tmp_path):
    """Save text or bytes as table.csv, exactly as given, and load it."""

    def load(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(path, **options)

    return load
