"""The samples' vectors in two and three dimensions, found without labels."""

import warnings
from dataclasses import dataclass

import numpy as np

from voxlex.core.progress import log
from voxlex.core.threads import GLOBAL_SETTINGS, one_blas_thread, one_openmp_thread
from voxlex.settings import EmbeddingMethod

COMPONENTS = 50
NEIGHBOURS = 15
FEWEST_FOR_UMAP = 10


@dataclass(frozen=True, eq=False)
class Embedding:
    """Coordinates for plots.

    Attributes
    ----------
    method
        What made `plane` and `space`: "pca" where UMAP was asked for and not possible, as `notes` then says.
    plane, space
        (samples, 2) and (samples, 3).
    pca, explained
        (samples, 3 to 50) principal components, and the share of the variance in each. Those that the
        samples are too few to span are zero.
    """

    method: EmbeddingMethod
    plane: np.ndarray
    space: np.ndarray
    pca: np.ndarray
    explained: np.ndarray
    notes: tuple[str, ...] = ()

    def columns(self) -> dict[str, np.ndarray]:
        """The coordinates as named columns of a table."""
        layouts = {"pca": self.pca[:, :3]}
        if self.method == "umap":
            layouts |= {"umap": self.plane, "umap3d": self.space}
        return {
            f"{name}_{axis}": values
            for name, layout in layouts.items()
            for axis, values in enumerate(layout.T, start=1)
        }


def embed(vectors: np.ndarray, *, method: EmbeddingMethod = "umap", seed: int = 0) -> Embedding:
    """Embed vectors (samples, features) by PCA and, if asked, by UMAP of the principal components."""
    # UMAP amplifies the last bit of its input, which depends on how BLAS splits its sums among threads.
    with one_blas_thread(), one_openmp_thread():
        pca, explained = _principal_components(vectors, seed)
        notes: tuple[str, ...] = ()
        if method == "umap" and len(np.unique(pca, axis=0)) < FEWEST_FOR_UMAP:
            notes = (f"UMAP needs at least {FEWEST_FOR_UMAP} different samples, so PCA is shown instead.",)
        elif method == "umap":
            try:
                plane, space = _umap(pca, seed)
                return Embedding("umap", plane, space, pca, explained)
            except Exception as error:  # A picture is not worth the run.
                notes = (f"UMAP failed ({error}), so PCA is shown instead.",)
    return Embedding("pca", pca[:, :2], pca[:, :3], pca, explained, notes)


def _principal_components(vectors: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.decomposition import PCA

    count = min(COMPONENTS, len(vectors) - 1, vectors.shape[1])
    scores = np.zeros((len(vectors), max(count, 3)), np.float32)
    explained = np.zeros(scores.shape[1])
    if np.ptp(vectors, axis=0).any():
        pca = PCA(count, svd_solver="randomized", random_state=seed).fit(vectors)
        scores[:, :count], explained[:count] = pca.transform(vectors), pca.explained_variance_ratio_
    return scores, explained


def _umap(points: np.ndarray, seed: int) -> list[np.ndarray]:
    """Layouts in two and three dimensions.

    Exact neighbours spare umap-learn its own search, which is slow to load and to compile.
    """
    from sklearn.neighbors import NearestNeighbors

    log.info("Running UMAP. Its first use compiles for about a minute; --embedding pca skips it.")
    from umap import UMAP

    neighbours = min(NEIGHBOURS, len(points) // 2)
    distances, indices = NearestNeighbors(n_neighbors=neighbours).fit(points).kneighbors(points)
    with GLOBAL_SETTINGS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "precomputed_knn")  # It says that new points cannot be added.
        return [
            UMAP(
                n_neighbors=neighbours,
                n_components=dimensions,
                n_epochs=500 if len(points) <= 500 else 200,
                init="pca" if points[:, 2].any() else "random",
                precomputed_knn=(indices.astype(np.int32), distances.astype(np.float32)),
                compatibility_layout=True,
                random_state=seed,
                n_jobs=1,
            ).fit_transform(points)
            for dimensions in (2, 3)
        ]
