"""The applicability domain of a model: flags inputs that are far from the training rows."""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from geonets.data.tables.names import parse_header
from geonets.data.tables.relations import MAX_RELATION_COLUMNS, Relation, find_relations
from geonets.data.tables.schema import Schema
from geonets.data.transforms import InputScale
from geonets.engineering.arrays import apply_in_chunks
from geonets.engineering.units import Array
from geonets.models.pipeline import Encoder
from geonets.models.threads import limit_threads
from geonets.serialization import stored_as

MAX_CENTROIDS = 256
MIN_CLUSTER_SIZE = 4  # distinct rows, so that no saved centroid discloses a training row
_MIN_DISTANCE_THRESHOLD = 1.0  # standard deviations, so that values between two tested values are in the domain
_DISTANCE_QUANTILE, _DISTANCE_MARGIN = 0.97, 1.05
_RESIDUAL_MARGIN, _RESIDUAL_OFFSET = 1.3, 0.25
_MIN_CROSSINGS, _MIN_CROSSING_FRACTION = 8, 0.05
_MAX_CLUSTERED_ROWS = 20_000
_ROW_CHUNK_SIZE = 1024


def _find_nearest(z: Array, centroids: Array) -> np.ndarray:
    half_norms = (centroids**2).sum(axis=1) / 2
    return apply_in_chunks(lambda chunk: (chunk @ centroids.T - half_norms).argmax(axis=1), z, _ROW_CHUNK_SIZE)


def _fit_centroids(z: Array) -> tuple[Array, float]:
    """Return the centroids of small clusters of `z`, and a high quantile of the distance to them."""
    from sklearn.cluster import KMeans  # slow to import, and not needed for prediction

    z = np.unique(z[:: len(z) // _MAX_CLUSTERED_ROWS + 1], axis=0)
    cluster_count = int(np.clip(len(z) // (MIN_CLUSTER_SIZE + 1), 1, MAX_CENTROIDS))
    with limit_threads(z):
        clusters = KMeans(cluster_count, init="random", n_init=1, max_iter=10, random_state=0).fit(z)
    sizes = np.bincount(clusters.labels_, minlength=cluster_count)
    large_clusters = np.flatnonzero(sizes >= min(MIN_CLUSTER_SIZE, int(sizes.max())))
    is_large = np.isin(clusters.labels_, large_clusters)
    nearest_large = large_clusters[_find_nearest(z, clusters.cluster_centers_[large_clusters])]
    labels = np.where(is_large, clusters.labels_, nearest_large)
    centroids = np.array([z[labels == label].mean(axis=0) for label in large_clusters])
    # The leave-one-out distance: from each row to the centroid of the other rows of its cluster.
    size = np.bincount(labels)[labels]
    offsets = z - centroids[np.searchsorted(large_clusters, labels)]
    distances = np.linalg.norm(offsets, axis=1) * size / np.maximum(size - 1, 1)
    return centroids, float(np.quantile(distances, _DISTANCE_QUANTILE))


def describe_order_violation(lower_name: str, upper_name: str) -> str:
    return f"{lower_name} (above {upper_name})"


def _find_ordered_pairs(names: list[str], x: Array) -> list[list[int]]:
    """Return the pairs of same-unit columns that are ordered in every row despite overlapping ranges (σ′v ≤ σv)."""
    if len(names) > MAX_RELATION_COLUMNS:
        return []
    units, pairs = [parse_header(name)[1].lower() for name in names], []
    shuffled = np.random.default_rng(0).permutation(x)
    for lower, upper in permutations(range(len(names)), 2):
        if units[lower] == units[upper] and not (x[:, lower] > x[:, upper]).any():
            crossing_count = np.count_nonzero(x[:, lower] > shuffled[:, upper])  # if they were independent
            if crossing_count >= max(_MIN_CROSSINGS, _MIN_CROSSING_FRACTION * len(x)):
                pairs.append([lower, upper])
    return pairs


@stored_as(
    "domain",
    encoder="encoder",
    scale="scale",
    ranges="ranges",
    centroids="anchors",
    distance_thresholds="reach",
    residual_projection="ties",
    residual_limits="tie_limits",
    relations="relations",
    orders="orders",
    usually_missing="usually_missing",
)
@dataclass
class ApplicabilityDomain:
    """The input ranges, distance thresholds around cluster centroids, and exact and linear relations of inputs."""

    encoder: Encoder
    scale: InputScale
    ranges: Array  # [2, features]
    centroids: Array  # [centroids, inputs], the scaled cluster centroids
    distance_thresholds: Array  # [centroids], the distance threshold of each centroid
    residual_projection: Array  # z @ this is the residual of each input's regression on the others
    residual_limits: Array
    relations: list[Relation] = field(default_factory=list)
    orders: list[list[int]] = field(default_factory=list)  # column pairs with first ≤ second
    usually_missing: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, schema: Schema, x: Array) -> ApplicabilityDomain:
        """Fit the domain to the raw training inputs `x` [rows, features]."""
        observed = [column[~np.isnan(column)] for column in x.T]
        ranges = np.array([(values.min(), values.max()) if len(values) else (0, 0) for values in observed]).T
        levels = {
            name: np.unique(observed[schema.features.index(name)]).astype(int).tolist() or [0]
            for name in schema.categories
        }
        encoder = Encoder(schema.features, levels)
        scale = InputScale.fit(encoder.apply(schema, x), "standard", "auto")
        z = scale.apply(encoder.apply(schema, x))
        centroids, typical_distance = _fit_centroids(z)
        distance_thresholds = np.full(len(centroids), max(_DISTANCE_MARGIN * typical_distance, _MIN_DISTANCE_THRESHOLD))
        nearest = _find_nearest(z, centroids)
        # Every training row is within its centroid's threshold.
        np.maximum.at(distance_thresholds, nearest, _DISTANCE_MARGIN * np.linalg.norm(z - centroids[nearest], axis=1))
        precision = np.linalg.inv(z.T @ z / len(z) + 1e-3 * np.eye(z.shape[1]))
        residual_projection = precision / np.diag(precision)
        residual_limits = _RESIDUAL_MARGIN * np.abs(z @ residual_projection).max(axis=0) + _RESIDUAL_OFFSET
        numeric_inputs = schema.mask_categories(x)
        usually_missing = [
            name for name, values in zip(schema.features, observed, strict=True) if 2 * len(values) < len(x)
        ]
        relations, orders = find_relations(numeric_inputs), _find_ordered_pairs(schema.features, numeric_inputs)
        return cls(
            encoder,
            scale,
            ranges,
            centroids,
            distance_thresholds,
            residual_projection,
            residual_limits,
            relations,
            orders,
            usually_missing,
        )

    def scale_inputs(self, schema: Schema, x: Array) -> Array:
        """Return the encoded and scaled form [rows, inputs] of the raw inputs `x`."""
        return self.scale.apply(self.encoder.apply(schema, x))

    def find_nearest_centroid(self, z: Array) -> np.ndarray:
        """Return the index of the nearest centroid for each scaled row of `z`."""
        return _find_nearest(z, self.centroids)

    def find_violations(
        self, schema: Schema, x: Array, z: Array, centroid_indices: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Map each warning text to a mask [rows], for raw inputs `x`, scaled inputs `z` and their nearest centroids."""
        low, high = self.ranges
        tolerance = 1e-9 * np.abs(self.ranges).max(axis=0)
        is_outside = (x < low - tolerance) | (x > high + tolerance)
        for name, levels in self.encoder.levels.items():
            index = schema.features.index(name)
            is_outside[:, index] = ~np.isin(x[:, index], levels) & ~np.isnan(x[:, index])
        widths = [len(self.encoder.levels.get(name, [0])) for name in schema.features]
        source_columns = np.repeat(np.arange(x.shape[1]), widths)
        offset, residual_ratio = (
            np.abs(z - self.centroids[centroid_indices]),
            np.abs(z @ self.residual_projection) / self.residual_limits,
        )
        is_far = np.linalg.norm(offset, axis=1) > self.distance_thresholds[centroid_indices]
        has_large_residual = residual_ratio.max(axis=1) > 1
        is_missing = np.isnan(x) & [name not in self.usually_missing for name in schema.features]
        violations = self._find_relation_violations(schema.features, x)
        has_other_warning = np.column_stack([is_outside, is_missing, *violations.values()]).any(axis=1)
        is_unusual = (is_far | has_large_residual) & ~has_other_warning
        flagged_input = np.where(has_large_residual, residual_ratio.argmax(axis=1), offset.argmax(axis=1))
        flagged_column = source_columns[flagged_input]
        warnings = {}
        for index, name in enumerate(schema.features):
            warnings[name] = is_outside[:, index]
            warnings[f"{name} (missing)"] = is_missing[:, index]
            warnings[f"{name} (unusual with the other inputs)"] = is_unusual & (flagged_column == index)
        return warnings | violations

    def _find_relation_violations(self, names: list[str], x: Array) -> dict[str, np.ndarray]:
        warnings = {}
        for relation in self.relations:
            is_violated = np.abs(relation.compute_residuals(x)) > relation.tolerance
            warnings[relation.describe_violation(names)] = is_violated
        for lower, upper in self.orders:
            warnings[describe_order_violation(names[lower], names[upper])] = x[:, lower] > x[:, upper]
        return warnings
