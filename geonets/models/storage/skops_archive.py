"""Reading of `learners.skops`, the archive of a model's scikit-learn estimators."""

import io
import json
import warnings
import zipfile
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any

import numpy as np

from geonets.errors import InputError, format_error_line, require
from geonets.models.baselines.learners import Learner, convert_estimator
from geonets.serialization import Content

_SCHEMA_FILE = "schema.json"
# Types that the baselines contain, beyond those that skops trusts by default.
_TRUSTED_PREFIXES = (
    "sklearn._loss.",
    "sklearn.calibration._",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.gaussian_process.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
)


def load_estimators(archive: bytes, source: str, saved_version: str) -> Any:
    """Return the object in a skops `archive`, which scikit-learn `saved_version` wrote to the file `source`."""
    import skops.io  # imports all of scikit-learn, which is slow
    from sklearn.exceptions import InconsistentVersionWarning

    unknown_types = skops.io.get_untrusted_types(data=archive)
    foreign_types = [name for name in unknown_types if not name.startswith(_TRUSTED_PREFIXES)]
    require(
        not foreign_types, f"{source} holds {', '.join(foreign_types)}, which geonets never saves. It was not loaded."
    )
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):  # probe rows verify it
            return skops.io.loads(archive, trusted=unknown_types)
    except Exception as error:
        if saved_version == version("scikit-learn"):
            raise
        raise InputError(
            f"scikit-learn {version('scikit-learn')} cannot load {source} ({format_error_line(error)[:150]}). "
            f"Install scikit-learn=={saved_version}, which saved it, or train again."
        ) from error


class EstimatorListArchive:
    """The list of estimators of formats 1 and 2, read as plain data.

    scikit-learn 1.10 cannot construct the trees of earlier versions, so their arrays are read from the archive.
    """

    def __init__(self, archive: bytes, source: str, saved_version: str) -> None:
        self.zip_file = zipfile.ZipFile(io.BytesIO(archive))
        self.source, self.saved_version = source, saved_version
        self.schema = json.loads(self.zip_file.read(_SCHEMA_FILE))
        self.remaining_nodes = iter(self.schema["content"])

    def read_next_learner(self, method: str) -> Learner:
        """Convert the next estimator of the list. `method` is that of `convert_estimator`."""
        return convert_estimator(self._parse_node(next(self.remaining_nodes)), method, self._load_estimator)

    def _parse_node(self, node: Content) -> Any:
        """Return containers and arrays as such, an object as a namespace of its attributes, and otherwise None."""
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode" | "TupleNode":
                return [self._parse_node(item) for item in node["content"]]
            case "DictNode":
                return {key: self._parse_node(item) for key, item in node["content"].items()}
            case "NdArrayNode" if node["type"] == "numpy":
                return np.load(io.BytesIO(self.zip_file.read(node["file"])))
            case "TreeNode":
                return _build_tree_namespace(self._parse_node(node["content"]))
            case "ObjectNode":
                state = self._parse_node(node["content"]) if "content" in node else None
                namespace_class = type(node["__class__"], (SimpleNamespace,), {"archive_node": node})
                return namespace_class(state if isinstance(state, dict) else {})
        return None

    def _load_estimator(self, namespace: Any) -> Any:
        """Load one estimator with skops, from a copy of the archive whose root is that estimator."""
        header = {key: self.schema[key] for key in ("protocol", "_skops_version")}
        schema_text, buffer = json.dumps(namespace.archive_node | header), io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            copy.writestr(_SCHEMA_FILE, schema_text)
            for name in self.zip_file.namelist():
                if f'"{name}"' in schema_text:
                    copy.writestr(name, self.zip_file.read(name))
        return load_estimators(buffer.getvalue(), self.source, self.saved_version)


def _build_tree_namespace(state: Content) -> SimpleNamespace:
    """Give the stored state of a scikit-learn `Tree` the public attributes of that class."""
    nodes = state["nodes"]
    return SimpleNamespace(
        children_left=nodes["left_child"],
        children_right=nodes["right_child"],
        feature=nodes["feature"],
        threshold=nodes["threshold"],
        n_node_samples=nodes["n_node_samples"],
        value=state["values"],
    )
