import shutil

import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr
from support.inputs import column, noise, noted, problems_of, save, sheet, study_of

from voxlex.core.errors import VoxlexError
from voxlex.io.regions import fingerprint, open_region
from voxlex.settings import Settings

MOVIES = noise(2, 4, 8, 8)


@pytest.fixture
def movie(tmp_path):
    with tifffile.TiffWriter(tmp_path / "movie.ome.tif") as writer:
        for name, frames in zip(("left", "right"), MOVIES, strict=True):
            writer.write(frames, photometric="minisblack", metadata={"axes": "TYX", "Name": name})
    return tmp_path / "movie.ome.tif"


def test_each_frame_is_a_sample_and_each_scene_a_group(movie):
    study = study_of(movie)
    assert column(study, "frame") == [0, 1, 2, 3] * 2
    assert column(study, "group") == ["movie.ome.tif_s000"] * 4 + ["movie.ome.tif_s001"] * 4
    for sample in study.samples:
        np.testing.assert_array_equal(open_region(sample).data[0, 0], MOVIES[sample.scene, sample.frame])


def test_labels_that_depend_on_the_frame(movie):
    path = sheet(movie.parent, "path,scene,label", "movie.ome.tif,0,WT", "movie.ome.tif,right,KO")
    study = study_of(path, frame_labels=["before=0", "after=2-"])
    assert column(study, "label") == [
        "WT_before",
        "WT_after",
        "WT_after",
        "KO_before",
        "KO_after",
        "KO_after",
    ]
    assert noted(study, "frame 1")
    assert set(column(study_of(movie, labelled=True, frame_labels=["a=-1", "b=2-3"]), "label")) == {"a", "b"}


@pytest.mark.parametrize(
    ("labels", "words"),
    [(["a=0-2", "b=2-"], "frame 2 to both"), (["0-2"], "before=0-4"), (["a=3-1"], "names no frames")],
)
def test_unclear_frame_labels_are_refused(movie, labels, words):
    assert words in problems_of(movie, frame_labels=labels)[0]


def test_rows_pick_scenes_and_frames(movie):
    study = study_of(sheet(movie.parent, "path,scene,frame", "movie.ome.tif,1,0-1", "movie.ome.tif,0,3.0"))
    assert [(sample.scene, sample.frame) for sample in study.samples] == [(0, 3), (1, 0), (1, 1)]
    frame, scene = problems_of(
        sheet(movie.parent, "path,scene,frame", "movie.ome.tif,0,4", "movie.ome.tif,2,")
    )
    assert "its last is 3" in frame and "0 left, 1 right" in scene


def test_frames_of_one_scene_cannot_be_in_two_groups(movie):
    path = sheet(movie.parent, "path,scene,frame,group", "movie.ome.tif,0,0,a", "movie.ome.tif,0,1,b")
    assert "not independent" in problems_of(path)[0]


def test_a_frame_column_of_single_frames_is_metadata(tmp_path):
    save(tmp_path / "a.tif")
    path = sheet(tmp_path, "path,Frame", "a.tif,51")
    [sample] = study_of(path, frame_labels="late=50-").samples
    assert (sample.frame, sample.metadata, sample.label) == (None, {"frame": "51"}, "late")
    assert "--axes TYX" in problems_of(tmp_path / "a.tif", frame_labels="late=50-")[0]


def test_masks_of_a_time_lapse(movie):
    masks = (MOVIES[1] > 500).astype(np.uint8)
    tifffile.imwrite(movie.parent / "each.tif", masks, photometric="minisblack")
    save(movie.parent / "one.tif", masks[0])
    for name, expected in (("each.tif", masks), ("one.tif", masks[[0] * 4])):
        study = study_of(sheet(movie.parent, "path,scene,mask", f"movie.ome.tif,1,{name}"))
        np.testing.assert_array_equal([open_region(sample).mask[0] for sample in study.samples], expected)
    assert (
        "a mask for each scene" in problems_of(sheet(movie.parent, "path,mask", "movie.ome.tif,one.tif"))[0]
    )


def test_channels_are_found_by_name_in_each_file(tmp_path):
    data = save(tmp_path / "a.tif", noise(3, 8, 8), "CYX", channels=["DAPI", "GFP", "RFP"])
    save(tmp_path / "b.tif", data[::-1], "CYX", channels=["RFP", "GFP", "DAPI"])
    for sample in study_of(tmp_path, channels=["rfp", "DAPI"]).samples:
        assert sample.channel_names == ("RFP", "DAPI")
        np.testing.assert_array_equal(open_region(sample).data[:, 0], data[[2, 0]])
    assert column(study_of(tmp_path, channels=1), "channel_names") == [("DAPI",), ("RFP",)]
    assert "1 DAPI, 2 GFP, 3 RFP" in problems_of(tmp_path, channels=0)[0]
    assert "twice" in problems_of(tmp_path, channels=[2, "GFP"])[0]


def test_transparency_is_no_channel(tmp_path):
    PIL.Image.fromarray(noise(8, 8, 4).astype(np.uint8)).save(tmp_path / "a.png")
    [colour], [green] = study_of(tmp_path).samples, study_of(tmp_path, channels="green").samples
    assert (colour.channels, colour.rgb, green.channels, green.rgb) == ((0, 1, 2), True, (1,), False)


@pytest.mark.parametrize(
    "options",
    [
        {"spacing": (1, 1)},
        {"spacing": (0, 1, 1)},
        {"spacing": (1, 1, np.nan)},
        {"spacing": 1},
        {"axes": "ZZYX"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(VoxlexError):
        Settings.of("run", options)


def test_rows_pick_the_wells_of_a_plate(shared, tmp_path):
    plate = shared / "formats/ome-zarr/plate-01.zarr"
    assert column(study_of(plate), "group") == ["A1", "A2", "B1", "B2"]
    study = study_of(sheet(tmp_path, "path,well,label", f"{plate},b01,x", f"{plate},A2,y"))
    assert [(sample.group, sample.label) for sample in study.samples] == [("A2", "y"), ("B1", "x")]
    assert "Its wells are: A1" in problems_of(sheet(tmp_path, "path,well", f"{plate},H9"))[0]
    assert "same image" in problems_of(sheet(tmp_path, "path,label", f"{plate},x", f"{plate}/A/1/0,y"))[0]


def test_the_label_image_of_an_ome_zarr_is_found_by_name_and_its_chunks_are_watched(shared, tmp_path):
    store = shutil.copytree(shared / "formats/ome-zarr/v05_test_image_czyx.zarr", tmp_path / "a.zarr")
    for path in [store, *store.rglob("*")]:
        path.chmod(0o700)
    labels, prints = zarr.open_array(store / "labels/label/0", mode="r+"), set()
    for hole in (11, 12):
        labels[...] = 0
        labels[2:4, 10:20, 10:20] = 7
        labels[3, hole, 15] = 0
        [sample] = study_of(store, objects="label").samples
        assert (sample.object, sample.voxels, open_region(sample).mask.sum()) == (7, 199, 199)
        prints.add(fingerprint(sample))
    assert len(prints) == 2
