"""The page of `voxlex profile`."""

from collections.abc import Sequence

from voxlex.assays.profiling import Profiling
from voxlex.report.contact_sheet import object_elements
from voxlex.report.elements import Bullets, Downloads, Element, Gallery, Headline, Page, Text
from voxlex.report.run.embedding import cluster_elements, embedding_elements
from voxlex.report.run.examples import sample_elements
from voxlex.report.run.page import FILES

_RELATIVE = (
    "Words and weights are learned from these samples, so a profile says how a sample differs from the "
    "others here. Profiles from separate runs cannot be compared: put all images in one input."
)


def profile_page(assay: Profiling) -> Page:
    (samples, features), parts = assay.encoded[1].shape, assay.recipe.parts[:-1]
    headline = f"{samples:,} {'sample' if samples == 1 else 'samples'}, with {features:,} features each."
    galleries = [
        Gallery(
            pictures,
            f"Cluster {place + 1}: the most typical of its {(assay.clusters.members == place).sum():,}",
        )
        for place, pictures in enumerate(assay.cluster_galleries)
    ]
    citations = list(dict.fromkeys(citation for part in parts for citation in part.citations))
    sections: dict[str, Sequence[Element]] = {
        "Summary": [Headline(headline, [_RELATIVE, *assay.study.notes])],
        "Embedding": embedding_elements(assay),
        "Clusters": [*cluster_elements(assay), *galleries],
        "Objects": object_elements(assay),
        "Samples": sample_elements(assay),
        "Methods": [Text(" ".join(dict.fromkeys(part.methods() for part in parts))), Bullets(citations)],
        "Downloads": [Downloads(FILES)],
    }
    return Page("Profiles", sections, f"recipe {assay.recipe.name}")
