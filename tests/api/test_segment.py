import shutil

import numpy as np
import pytest
from PIL import Image
from support.nuclei_fields import field, scores

import voxlex
from voxlex.cli import main
from voxlex.io.maps import write_image, write_labels
from voxlex.io.regions import open_region
from voxlex.settings import Settings
from voxlex.study.opening import open_study

SPACING = (None, 0.5, 0.5)


def labels_of(result, row=0):
    return voxlex.read_image(result.folder / result.table("samples")["objects"][row]).data[0, 0]


def test_the_sheet_carries_frames_labels_groups_and_metadata_and_moves_with_the_images(tmp_path):
    folder = tmp_path / "here"
    frames, truths = zip(
        *(field((1, 64, 64), (1, 7, 7), 3 + seed, seed=seed) for seed in range(3)), strict=True
    )
    movie = np.stack([np.stack([frame[:, ::-1], frame]) for frame in frames])
    write_image(folder / "a.ome.tif", movie, axes="TCZYX", spacing=SPACING, channels=("GFP", "DAPI"))
    (folder / "in.csv").write_text("path,label,group,day\na.ome.tif,+/+,001,NA\n")
    result = voxlex.segment(
        folder / "in.csv", folder / "out", frame_labels=["early=0", "late=2"], region="nucleus"
    )
    assert (result.n_fields, result.n_samples, result.notes[1:]) == (2, 8, [])
    assert scores(truths[2], labels_of(result, 1))[0] == 1

    moved = shutil.move(folder, tmp_path / "there")
    samples = open_study(moved / "out/samples.csv", Settings(), labelled=True).samples
    assert [(one.frame, one.label) for one in samples] == [(0, "+/+_early")] * 3 + [(2, "+/+_late")] * 5
    assert {(one.group, one.metadata["day"], one.spacing) for one in samples} == {("001", "NA", SPACING)}
    assert open_region(samples[0]).data.shape[0] == 2


@pytest.fixture
def marked(tmp_path):
    """Six objects, of which only number 1 has no fault. Ids are wide apart, as some tools make them."""
    labels = np.zeros((1, 60, 160), np.uint32)
    for place, number in enumerate([1, 2, 3, 4, 70_000]):
        labels[0, 20:40, 10 + 30 * place : 30 + 30 * place] = number
    labels[0, 20:36][labels[0, 20:36] == 2] = 0
    labels[0, 45:, 140:] = 6
    nucleoli = 100 + 50.0 * (labels > 0)
    for y, x in [(28, 18), (36, 48), (28, 78), (28, 138), (50, 148)]:
        nucleoli[0, y : y + 4, x : x + 4] = 600
    reporter = 100 + 200.0 * (labels > 0) * (labels != 3)
    image = np.random.default_rng(0).poisson([100 + 300 * (labels > 0), reporter, nucleoli]).astype("uint16")
    write_image(tmp_path / "a.tif", image, axes="CZYX", spacing=SPACING, channels=("DNA", "GFP", "NPM1"))
    write_labels(tmp_path / "ids.tif", labels)
    (tmp_path / "in.csv").write_text("path,objects\na.tif,ids.tif\n")
    return tmp_path / "in.csv"


def test_each_rule_drops_its_object_with_a_reason(marked, tmp_path):
    (tmp_path / "bad.txt").write_text("a.tif_o70000\n\n")
    rules = {
        "min_size": 30,
        "drop_border": True,
        "min_signal": 1.5,
        "signal_channel": "gfp",
        "nucleolus_channel": 3,
    }
    result = voxlex.segment(marked, tmp_path / "out", method="given", exclude=tmp_path / "bad.txt", **rules)
    reasons = {entry["id"]: entry["reason"] for entry in result.skipped}
    assert reasons.pop("a.tif_o0003").startswith("its signal is 1.0")
    assert reasons == {
        "a.tif_o0002": "its size, 20 µm², is below 30",
        "a.tif_o0004": "it has no nucleolus",
        "a.tif_o0006": "it touches the border",
        "a.tif_o70000": "it is on the list to exclude",
    }
    assert np.unique(labels_of(result)).tolist() == [0, 1]
    assert result.table("objects")["kept"].tolist() == [True] + [False] * 5
    page = result.report.read_text("utf-8")
    assert (
        "4: it has no nucleolus" in page
        and page.count("data:image/webp") == 7
        and "could not be drawn" not in page
    )


def test_the_inputs_own_masks_play_no_part_in_segmenting(marked, tmp_path):
    bare = voxlex.segment(tmp_path / "a.tif", tmp_path / "bare")
    masked = voxlex.segment(marked, tmp_path / "masked", jobs=2)
    np.testing.assert_array_equal(labels_of(bare), labels_of(masked))
    assert "--method given" in masked.notes[0] and masked.notes[1:] == bare.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["a.tif_o0099"]}, "a.tif_o0099, which the study does not have"),
        ({"exclude": ["absent.txt"]}, "missing"),
        ({"min_size": 1e6}, "dropped every object"),
        ({"min_size": 9, "max_size": 3}, "above --max-size"),
        ({"min_size": float("nan")}, "min_size = nan"),
        ({"min_signal": 2}, "--signal-channel"),
        ({"nuclear_channel": "Hoechst"}, "no channel 'Hoechst'"),
        ({"diameter": 5000}, "width of a nucleus in µm"),
        ({"method": "magic"}, "'built-in', 'rana'"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(marked, tmp_path, options, message):
    with pytest.raises(voxlex.VoxlexError, match=message):
        voxlex.segment(marked, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_takes_dark_nuclei_in_colour_and_lists_an_empty_field(tmp_path, capsys):
    image, truth = field((1, 96, 96), (1, 9, 9), 6)
    section = (255 - (image[0, ..., None] - 100) * [0.25, 0.3, 0.15]).clip(0).astype("uint8")
    (tmp_path / "in").mkdir()
    Image.fromarray(section).save(tmp_path / "in/stained.png")
    Image.new("RGB", (50, 50), "white").save(tmp_path / "in/blank.png")
    main(["segment", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--spacing", "1", "0.5", "0.5"])
    printed = capsys.readouterr().out
    assert "blank.png (no object was found in it)" in printed and "-o OUT --spacing 1 0.5 0.5" in printed
    assert scores(truth, labels_of(voxlex.Result(tmp_path / "out")))[0] == 1


def test_run_segments_on_the_way_as_two_commands_would_and_its_model_takes_fields(tmp_path):
    for seed in range(6):
        image, _ = field((1, 96, 96), (1, 8, 8), 4, seed=seed)
        write_image(tmp_path / "in" / "ab"[seed % 2] / f"{seed}.ome.tif", image, axes="ZYX", spacing=SPACING)
    quick = {"maps": "none", "embedding": "pca", "folds": 2}
    one = voxlex.run(tmp_path / "in", tmp_path / "one", segment=True, exclude="a/0.ome.tif_o0002", **quick)
    assert one.n_samples == 23 and "Contact sheet" in one.report.read_text("utf-8")

    voxlex.segment(tmp_path / "in", tmp_path / "found")
    two = voxlex.run(tmp_path / "found/samples.csv", tmp_path / "two", exclude="a/0.ome.tif_o0002", **quick)
    assert one.skipped == two.skipped
    np.testing.assert_array_equal(one.predictions["decision"], two.predictions["decision"])

    assert voxlex.predict(tmp_path / "one", tmp_path / "in/a/0.ome.tif", tmp_path / "new").n_samples == 4
    for options, message in [
        ({"drop_border": True}, "needs objects"),
        ({"method": "rana"}, "need --segment"),
    ]:
        with pytest.raises(voxlex.VoxlexError, match=message):
            voxlex.run(tmp_path / "in", tmp_path / "bad", **options)
