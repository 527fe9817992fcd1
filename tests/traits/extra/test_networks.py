import shutil

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from plantrc.errors import PlantrcError
from plantrc.traits import dinov2
from plantrc.traits.features import photo_features
from plantrc.traits.networks import Network


@pytest.fixture
def photos(plants):
    return sorted(plants.glob("*.jpg"))[:3]


def test_the_direct_pass_is_transformers_and_8_bits_stay_near_it(photos):
    exact, rounded = (photo_features(photos, precision=kind, patches=48) for kind in ("float32", "int8"))
    theirs = Network(exact.backbones[0], trainable=True)
    with torch.no_grad():
        expected = theirs.statistics([theirs.tiles(photo) for photo in photos]).cpu().numpy()
    assert expected.shape == (3, 6, 3, 384)
    assert_allclose(exact.statistics[0], expected, atol=2e-3)
    assert np.linalg.norm(rounded.statistics[0] - expected) < 0.05 * np.linalg.norm(expected)


def test_each_precision_has_its_own_cache(photos):
    kinds = "int8", "float32", "int8", "float32"
    found = [photo_features(photos[:1], precision=kind, patches=17) for kind in kinds]
    assert [each.n_computed for each in found] == [1, 1, 0, 0]
    assert_array_equal(found[0].statistics, found[2].statistics)
    assert not np.array_equal(found[2].statistics, found[3].statistics)


@pytest.mark.parametrize("fault", [AttributeError, NotImplementedError, None])
def test_8_bits_give_the_same_where_onednn_is_missing_or_wrong(monkeypatch, fault):
    def faulty(whole, _):
        if fault:
            raise fault
        return lambda levels: torch.zeros(len(levels), len(whole))

    torch.manual_seed(0)
    weight, bias, tokens = torch.randn(32, 96), torch.randn(32), torch.randn(2, 5, 96)
    expected = dinov2._int8_product(weight, bias)(tokens)
    monkeypatch.setattr(dinov2, "has_onednn", dinov2.has_onednn.__wrapped__)
    monkeypatch.setattr(dinov2, "_onednn_kernel", faulty)
    assert_allclose(dinov2._int8_product(weight, bias)(tokens), expected, atol=1e-3)
    assert 1e-3 < (expected - tokens @ weight.T - bias).std() < 0.2


def test_any_shape_keeps_its_proportions_and_its_cost(photos, tmp_path):
    network = Network(photo_features(photos[:1], patches=16).backbones[0])
    shapes = {(900, 900): (1, 56, 56), (40, 20): (2, 42, 42), (20, 40): (2, 42, 42), (3000, 1): (4, 14, 56)}
    for size, shape in shapes.items():
        Image.new("L", size).save(tmp_path / "a.png")
        assert network.tiles(tmp_path / "a.png").shape == (*shape, 3)


def test_the_cache_goes_by_content_and_survives_an_interrupt(photos, tmp_path):
    def interrupt(done, _):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photo_features(photos, patches=20, on_progress=interrupt)
    first = photo_features(photos, patches=20)
    moved = photo_features([shutil.copy(photos[1], tmp_path / "a.jpg")], patches=20)
    assert (first.n_computed, moved.n_computed) == (1, 0)
    assert_array_equal(moved.statistics[0][0], first.statistics[0][1])
    replaced = photo_features([shutil.copy(photos[2], tmp_path / "a.jpg")], patches=20)
    assert_array_equal(replaced.statistics[0][0], first.statistics[0][2])
    assert photo_features(photos, patches=21).n_computed == 3


def test_all_broken_files_are_named_and_the_rest_is_kept(photos, tmp_path):
    (tmp_path / "a.jpg").write_text("a note")
    (tmp_path / "b.jpg").write_bytes(photos[0].read_bytes()[:900])
    with pytest.raises(PlantrcError, match=r"a\.jpg is damaged.*\n.*b\.jpg is damaged"):
        photo_features([tmp_path / "a.jpg", photos[0], tmp_path / "b.jpg"], patches=22)
    assert photo_features(photos[:1], patches=22).n_computed == 0


@pytest.mark.parametrize(
    ("config", "shape"),
    [
        (transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]), (1, 3, 16)),
        (
            transformers.ViTConfig(hidden_size=24, num_hidden_layers=3, intermediate_size=8, image_size=32),
            (2, 3, 24),
        ),
    ],
)
def test_other_backbones_from_a_folder(photos, tmp_path, config, shape):
    for _ in range(2):  # new weights in the same folder are a new backbone
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "net")
        found = photo_features(photos, [str(tmp_path / "net")])
        assert found.statistics[0].shape == (3, *shape) and found.n_computed == 3


def test_pickled_weights_are_refused(photos, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(PlantrcError, match=r"model\.safetensors"):
        photo_features(photos, [str(tmp_path)])
