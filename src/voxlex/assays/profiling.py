"""Vectors, an embedding and clusters, without labels."""

from typing import Any

import numpy as np

from voxlex.assays.experiment import Experiment, Tables, result
from voxlex.explain.embedding import Embedding, embed
from voxlex.explain.examples import choose_examples, leading
from voxlex.explain.loading import load_sample, thumbnail_side
from voxlex.imaging.pictures import Picture
from voxlex.stats.clusters import Clusters, find_clusters
from voxlex.stats.design import means_by

TYPICAL_SAMPLES = 6
MOST_GALLERIES = 20


class Profiling(Experiment):
    """Which samples are alike? Labels, if there are any, only colour the plots and give the purity."""

    command = "profile"
    takes_measures = True

    @result("embed")
    def embedding(self) -> Embedding:
        return embed(self.encoded[1], method=self.settings.embedding, seed=self.settings.seed)

    @result("embed")
    def clusters(self) -> Clusters:
        study, settings = self.study, self.settings
        labels = study.labels if len(study.classes) > 1 and all(one.label for one in study.samples) else None
        return find_clusters(self.embedding.pca, labels, count=settings.clusters, seed=settings.seed)

    @property
    def point_columns(self) -> dict[str, Any]:
        """What is known of each point of the embedding, beyond its measurements."""
        return {"cluster": self.clusters.members + 1}

    @property
    def point_measures(self) -> list[str]:
        """The measures by which the points can be coloured."""
        return [column.name for column in self.measured.columns if column.family in ("size", "brightness")]

    @result("pictures")
    def thumbnails(self) -> list[Picture]:
        described, side = self.described, thumbnail_side(len(self.study.samples))
        return list(
            described.map(lambda at: load_sample(described, at).picture(size=side), task="Making pictures")
        )

    @result("pictures")
    def cluster_galleries(self) -> list[list[Picture]]:
        """For each of the largest clusters, the samples nearest its centre."""

        def picture(index: int) -> Picture:
            return load_sample(self.described, index).picture(size=224, caption=self.study.samples[index].id)

        points, members = self.embedding.pca, self.clusters.members
        distances = np.linalg.norm(points - means_by(points, members)[members], axis=1)
        typical = list(choose_examples(-distances, members, TYPICAL_SAMPLES, leading).values())
        return [list(self.described.map(picture, indices)) for indices in typical[:MOST_GALLERIES]]

    @property
    def tables(self) -> Tables:
        places = self.described.identities.assign(**self.point_columns, **self.embedding.columns())
        return super().tables | {"profiles": self.profiles, "embedding": places}

    @property
    def findings(self) -> dict[str, Any]:
        about = {
            "classes": list(self.study.classes),
            "recipe": self.recipe.name,
            "n_features": self.encoded[1].shape[1],
        }
        return about | {"embedding": self.embedding.method, **self.clusters.summary()}
