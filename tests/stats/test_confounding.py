from support.simulated_studies import lay_out

from voxlex.stats.confounding import find_confounders


def test_only_columns_that_predict_the_label_of_other_groups_are_confounders():
    labels, groups = lay_out([{label: 4} for label in range(4) for _ in range(6)])
    metadata = [
        {
            "microscope": "old" if label < 2 else "new",
            "laser power": str(10 * (label == 3) + place / 100),
            "day": str(group % 3),
            "file": f"cell{place}.tif",
            "animal": f"mouse{group}",
            "stain": "DAPI",
        }
        | ({"remark": "dim"} if place == 0 else {})
        for place, (label, group) in enumerate(zip(labels, groups, strict=True))
    ]
    found = {each.column: each for each in find_confounders(metadata, labels, groups)}
    assert set(found) == {"microscope", "laser power"}
    assert (found["microscope"].classes, found["microscope"].balanced_accuracy) == ((0, 2), 1)


def test_a_column_that_describes_the_treatment_is_no_confounder():
    labels, groups = lay_out([{label: 4} for label in range(2) for _ in range(6)])
    treatment = ["compound", "Dose", "dose_uM", "unit", "Metadata_Concentration", "cellLine", "Genotype"]
    imaging = ["microscope", "day", "operator", "objective", "passage", "exposure_time"]
    metadata = [dict.fromkeys(treatment + imaging, str(label)) for label in labels]
    assert {each.column for each in find_confounders(metadata, labels, groups)} == set(imaging)
