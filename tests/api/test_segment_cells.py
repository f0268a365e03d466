import tomllib

import numpy as np
import pytest
from support.nuclei_fields import cell_field, scores

import voxlex
from voxlex.io.maps import write_image, write_labels
from voxlex.model.recipe import BUILT_IN, Recipe
from voxlex.output.sources import Sources

SHAPE, SPACING = (1, 88, 88), (None, 0.5, 0.5)
QUICK = {"maps": "none", "embedding": "pca", "folds": 2}


def write(path, *, nuclear=False, **details):
    """A field of four cells. With `nuclear`, its GFP is a second stain of the nuclei."""
    image, cells, nuclei = cell_field(SHAPE, (0.5, 0.5, 0.5), **details)
    write_image(path, image[[nuclear, 1]], axes="CZYX", spacing=SPACING, channels=("GFP", "DAPI"))
    return cells, nuclei


def written(result, column):
    return voxlex.read_image(result.folder / result.table("samples")[column][0]).data[0, 0]


@pytest.mark.parametrize(
    ("nuclear", "options", "region", "note"),
    [
        (0, {}, "cell", "signal in GFP lies outside"),
        (1, {}, "nucleus", "signal lies in the nuclei"),
        (0, {"channels": "GFP", "nuclear_channel": "DAPI"}, "cell", "signal in GFP lies outside"),
        (0, {"channels": "DAPI"}, "nucleus", None),
        (0, {"region": "nucleus"}, "nucleus", None),
    ],
)
def test_the_region_follows_the_analysed_signal(tmp_path, nuclear, options, region, note):
    cells, nuclei = write(tmp_path / "a.tif", nuclear=nuclear)
    result = voxlex.segment(tmp_path / "a.tif", tmp_path / "out", **options)
    assert result.region == region and [note in one for one in result.notes] == [True] * bool(note)
    assert scores(cells if region == "cell" else nuclei, written(result, "objects"))[1] > 0.75
    if region == "cell":
        assert scores(nuclei, written(result, "nucleus_mask"))[1] > 0.75
    else:
        assert "nucleus_mask" not in result.table("samples")


def test_given_nuclei_are_grown_on_request_and_given_cells_keep_their_nuclei(tmp_path):
    cells, nuclei = write(tmp_path / "a.tif")
    write_labels(tmp_path / "ids.tif", (nuclei * 70_000).astype(np.uint32))
    (tmp_path / "in.csv").write_text("path,objects\na.tif,ids.tif\n")
    grown = voxlex.segment(tmp_path / "in.csv", tmp_path / "grown", method="given", region="cell")
    assert scores(cells, written(grown, "objects"))[1] > 0.75
    again = voxlex.segment(grown.folder / "samples.csv", tmp_path / "again", method="given")
    np.testing.assert_array_equal(written(again, "nucleus_mask"), nuclei * 70_000)
    with pytest.raises(voxlex.VoxlexError, match="Leave out --region"):
        voxlex.segment(grown.folder / "samples.csv", tmp_path / "bad", method="given", region="cell")


def test_the_choice_is_kept_for_predict_and_for_a_repeat(tmp_path, no_figures):
    for seed in range(6):
        write(tmp_path / "in" / "ab"[seed % 2] / f"{seed}.tif", ratio=[0.3, 3][seed % 2], seed=seed)
    one = voxlex.run(tmp_path / "in", tmp_path / "one", segment=True, **QUICK)
    recipe = one.folder / "recipe.toml"
    assert one.model.settings.region == tomllib.loads(recipe.read_text())["segmenting"]["region"] == "cell"
    assert Sources(one.folder).locate(0).nucleus_mask.is_file()

    found = voxlex.segment(tmp_path / "in", tmp_path / "found")
    two = voxlex.analyse(found.folder / "samples.csv", recipe=recipe, segment=False)
    np.testing.assert_allclose(one.predictions["decision"], two.predictions["decision"], atol=1e-5)

    write(tmp_path / "new.tif", nuclear=1)  # By itself, this field would be cut into nuclei.
    new = voxlex.predict(one.folder, tmp_path / "new.tif", tmp_path / "new", maps="none")
    assert new.n_samples == 4 and len(list(new.folder.glob("labels/*_nuclei.ome.tif"))) == 1


def test_a_recipe_of_format_1_segments_nuclei():
    recipe = tomllib.loads((BUILT_IN / "default.toml").read_text()) | {"extras": {"segment": True}}
    assert [Recipe.parse(recipe | {"format": format})[1].get("region") for format in (1, 2)] == [
        "nucleus",
        None,
    ]
