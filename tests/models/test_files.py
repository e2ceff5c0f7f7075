from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from owleye import OwlEye
from owleye.models import files

RELEASED = Path(__file__).parents[1] / "released"


def test_a_saved_model_scores_the_same(detector, planted, tmp_path):
    detector.add_patterns(planted.graph, "märz").save(tmp_path / "m")
    loaded = OwlEye.load(tmp_path / "m")
    np.testing.assert_array_equal(
        loaded.decision_function(planted.graph), detector.decision_function(planted.graph)
    )
    assert (loaded.config, loaded.losses) == (detector.config, detector.losses)
    assert [(each.name, each.nodes, each.kind) for each in loaded.dictionaries] == [
        (each.name, each.nodes, each.kind) for each in detector.dictionaries
    ]


def test_the_shipped_model_is_small():
    assert files.SHIPPED.stat().st_size <= 5_000_000


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_format_1_files_open_and_score_as_when_they_were_saved(preset):
    saved = np.load(RELEASED / "format-1.npz")
    scores = OwlEye.load(RELEASED / f"format-1-{preset}.safetensors").decision_function(
        (saved["adjacency"], saved["features"])
    )
    np.testing.assert_allclose(scores, saved[preset], rtol=0.02, atol=0.02)


def test_every_cut_or_flipped_file_is_refused(paper_file, tmp_path):
    whole, rng, path = paper_file.read_bytes(), np.random.default_rng(0), tmp_path / "damaged"
    header = 8 + int.from_bytes(whole[:8], "little")
    damaged = [whole[:size] for size in [0, 7, 8, header, len(whole) - 1, *rng.integers(len(whole), size=30)]]
    for place in [*range(8), *rng.integers(header, size=400), *rng.integers(len(whole), size=50)]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        damaged.append(flipped)
    for content in [*damaged, whole + b"\0"]:
        path.write_bytes(content)
        with pytest.raises(files.ModelFileError, match="damaged"):
            OwlEye.load(path)


def test_other_files_are_refused(tmp_path):
    save_file({"weight": torch.ones(3)}, tmp_path / "other")
    for path, cause in (
        (tmp_path / "other", "not an OwlEye"),
        (tmp_path, "not a model"),
        (tmp_path / "x", "no such"),
    ):
        with pytest.raises(ValueError, match=cause):
            OwlEye.load(path)


def test_a_later_format_asks_for_an_upgrade(shipped, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT", files.FORMAT + 1)
        shipped.save(tmp_path / "m")
    with pytest.raises(ValueError, match="upgrade"):
        OwlEye.load(tmp_path / "m")


def test_a_full_disk_leaves_the_old_model_whole(shipped, tmp_path, monkeypatch):
    def fill(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(28, "No space left on device")

    shipped.save(tmp_path / "m")
    before = (tmp_path / "m").read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(ValueError, match="No space"):
        shipped.remove_patterns("pubmed").save(tmp_path / "m")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
