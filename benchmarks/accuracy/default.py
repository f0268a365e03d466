"""The default recipe beside cp_measure, Nyxus and DINOv2-small, on the same splits of every labelled set.

A peer's score is the best of its set-ups, scalings, classifiers and penalties, picked on the test samples
themselves. That flatters the peers. voxlex runs once, through its own pipeline, and picks nothing that way.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

from benchmarks.accuracy import peers
from benchmarks.timing import print_table
from benchmarks.volumes import read_volumes
from voxlex.core.sample import Study
from voxlex.features.sources import Source, describe_volume
from voxlex.model.encoding import draw_rows
from voxlex.model.model import fit_model
from voxlex.model.recipe import prepare
from voxlex.stats.folds import assign_folds

SETS = ("embryo-nuclei", "hela3d", "blood-cells", "histology")
SEEDS, DRAWS, SHOTS = 3, 20, 5
CLASSIFIERS = (
    *(LogisticRegression(C=c, class_weight="balanced", max_iter=2000) for c in (0.01, 0.1, 1, 100)),
    *(RidgeClassifier(alpha=alpha, class_weight="balanced") for alpha in (10, 100, 1000)),
)


def protocols(labels, groups):
    """By name, repeats; a repeat is a list of training sets, each tested on all other samples."""
    folds = (assign_folds(labels, groups, folds=5, seed=seed) for seed in range(SEEDS))
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    draws = (np.concatenate([rng.choice(own, SHOTS, replace=False) for own in members]) for _ in range(DRAWS))
    return {
        "five-fold": [[np.flatnonzero(fold_of != fold) for fold in range(5)] for fold_of in folds],
        "five-shot": [[np.sort(draw)] for draw in draws],
    }


def mean_score(predict, repeats, labels, groups):
    """`predict(training)` gives all samples' classes. Groups that were trained on are not scored."""
    scores = []
    for repeat in repeats:
        tested = [~np.isin(groups, groups[training]) for training in repeat]
        predicted = [predict(training)[chosen] for training, chosen in zip(repeat, tested, strict=True)]
        truth = np.concatenate([labels[chosen] for chosen in tested])
        scores.append(balanced_accuracy_score(truth, np.concatenate(predicted)))
    return np.mean(scores)


def voxlex_predictor(volumes, plan, classes, labels, groups, *, surroundings):
    recipe, settings = prepare("run", "default", {})
    [block] = recipe.blocks
    descriptor = block.source.descriptor.model_copy(update={"surroundings": surroundings})
    recipe = replace(recipe, blocks=(replace(block, source=Source(descriptor)),))
    blocks = recipe.blocks_for(plan)
    bags = [describe_volume(volume, plan, recipe.sources_for(plan)) for volume in volumes]
    draws = draw_rows(blocks, bags, settings.seed)

    def predict(training):
        model, vectors = fit_model(
            recipe,
            plan,
            bags,
            settings=settings,
            classes=classes,
            labels=labels,
            groups=groups,
            training=training,
            draws=draws,
        )
        return model.scores(vectors).argmax(axis=1)

    return predict


def peer_predictors(peer, volumes, labels):
    """Every combination. Scalings see all samples but no labels, and principal axes only save time."""
    setups = [setup for setup in peers.PEERS[peer] if setup != "masked" or volumes[0].mask is not None]
    for setup in setups:
        features = np.stack([peers.features(peer, setup, volume) for volume in volumes]).astype(float)
        features = np.nan_to_num(features, posinf=0, neginf=0)
        features = features[:, np.ptp(features, axis=0) > 0]
        standard = (features - features.mean(axis=0)) / features.std(axis=0)
        normal_scores = ndtri((rankdata(features, axis=0) - 0.5) / len(features))
        axes = (np.linalg.svd(scaled, full_matrices=False) for scaled in (standard, normal_scores))
        for rows, classifier in product([left * lengths for left, lengths, _ in axes], CLASSIFIERS):
            yield lambda training, x=rows, c=classifier: c.fit(x[training], labels[training]).predict(x)


def rows_of(name, chosen_peers, surroundings):
    volumes, samples, plan = read_volumes(name)
    study = Study(samples=samples, grouping="")
    classes, labels, groups = study.classes, study.labels, study.groups
    contenders = [[voxlex_predictor(volumes, plan, classes, labels, groups, surroundings=surroundings)]]
    contenders += [list(peer_predictors(peer, volumes, labels)) for peer in chosen_peers]
    for protocol, repeats in protocols(labels, groups).items():
        best = [max(mean_score(each, repeats, labels, groups) for each in tries) for tries in contenders]
        yield f"`{name}`", protocol, *(f"{score:.3f}" for score in best)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--peers", nargs="*", choices=list(peers.PEERS), default=list(peers.PEERS))
    parser.add_argument("--surroundings", action="store_true", help="let voxlex see outside the masks")
    options = parser.parse_args()
    rows = [row for name in options.sets for row in rows_of(name, options.peers, options.surroundings)]
    print_table(["Set", "Protocol", "voxlex", *options.peers], rows)


if __name__ == "__main__":
    main()
