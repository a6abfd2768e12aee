"""Migration of a model from format 2 to format 3. Its predictions do not change."""

from collections.abc import Callable

from geonets.engineering.spectrum import ORDINATES
from geonets.models.baselines.learners import Learner, get_prediction_method
from geonets.serialization import TYPE_KEY, Content

_PIPELINE_KEYS = ("schema", "encoder", "predictor", "notes", "seen_classes")
_ESTIMATORS_WITH_ROWS = ("knn", "svr", "gp", "extra_trees", "stack", "blend")


def upgrade_model(content: Content, read_learner: Callable[[str], Learner]) -> Content:
    """Add the stored type of each object, and insert the learners.

    Args:
        content: the model in format 2, with its arrays.
        read_learner: takes a prediction method, and returns the next estimator of `learners.skops`.
    """
    domain, intervals = content["domain"], content["intervals"]
    _set_types(domain, "domain", encoder="encoder", scale="input_scale")
    for relation in domain["relations"]:
        _set_types(relation, "relation")
    if content["schema"]["classification"]:
        _set_types(intervals, "class_sets")
    else:
        _set_types(intervals, "intervals", scale="target_scale")
        prediction_column = len(content["schema"]["features"])
        intervals["error_factors"] = [
            [{TYPE_KEY: "error_factor", "column": prediction_column, "knots": knots, "factors": factors}]
            for knots, factors in zip(intervals.pop("bands").T, intervals.pop("by_band").T, strict=True)
        ]
    content["pipeline"] = {key: content.pop(key) for key in _PIPELINE_KEYS}
    for pipeline in filter(None, [content["pipeline"], content.get("collapse")]):
        _set_types(pipeline, "pipeline", schema="schema", encoder="encoder")
        _upgrade_predictor(pipeline["predictor"], len(pipeline["schema"]["targets"]), read_learner)
    content["applications"] = _list_applications(content)
    content["holds_training_rows"] = content["recipe"]["estimator"] in _ESTIMATORS_WITH_ROWS
    _set_types(content, "model", card="card")
    return content


def _list_applications(content: Content) -> list[Content]:
    features = content["pipeline"]["schema"]["features"]
    applications: list[Content] = []
    if content["reads_boring_logs"]:
        applications.append({TYPE_KEY: "boring_logs"})
    if "period_s" in features and not set(ORDINATES).isdisjoint(features):
        applications.append({TYPE_KEY: "spectra"})
    if collapse := content.pop("collapse", None):
        applications.append({TYPE_KEY: "collapse", "pipeline": collapse})
    return applications


def _set_types(content: Content, stored_type: str, **type_by_key: str) -> None:
    content[TYPE_KEY] = stored_type
    for key, child_type in type_by_key.items():
        content[key][TYPE_KEY] = child_type


def _upgrade_predictor(predictor: Content, target_count: int, read_learner: Callable[[str], Learner]) -> None:
    scale_types = {"input_scale": "input_scale", "target_scale": "target_scale"}
    match predictor.pop("kind"):
        case "network":
            _set_types(predictor, "network", architecture="architecture", **scale_types)
        case "learners":
            _set_types(predictor, "learners", **scale_types)
            method = get_prediction_method(predictor["classifier"])
            predictor["learners"] = [read_learner(method) for _ in range(target_count)]
        case "blend":
            _set_types(predictor, "blend", scale="target_scale")
            for part in predictor["parts"].values():
                _upgrade_predictor(part, target_count, read_learner)
        case "rules":
            _set_types(predictor, "rules")
            _upgrade_rule_node(predictor["root"])
        case "formula":
            _set_types(predictor, "formula")


def _upgrade_rule_node(node: Content) -> None:
    _set_types(node, "rule_node")
    for child in node["children"]:
        _upgrade_rule_node(child)
