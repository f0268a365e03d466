"""The elbow curves of a recipe that chooses its number of words."""

import pandas as pd

from voxlex.report.elbow import elbow_elements
from voxlex.report.elements import Section
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation


def elbow_sections(job: Job, validation: Validation) -> list[Section]:
    """The report's section, if any block has an elbow. Also writes its table."""
    assert validation.final is not None
    rows = []
    for place, fitted in enumerate(validation.final.encoding.blocks):
        codebook = fitted.codebook
        if "elbow_words" not in codebook:
            continue
        name = f"{place + 1}. {fitted.block.name(validation.described.plan)}"
        choices = [len(model.encoding.blocks[place].codebook["centres"]) for model in validation.models]
        rows += [
            (name, words, error, words == len(codebook["centres"]), choices.count(words))
            for words, error in zip(codebook["elbow_words"], codebook["elbow_sse"], strict=True)
        ]
    if not rows:
        return []
    curves = pd.DataFrame(rows, columns=["block", "words", "sse", "chosen", "folds"])
    job.write_table("tables/elbow.csv", curves)
    return [Section("Number of words", elbow_elements(curves))]
