"""Every kind of model, by the name that a recipe gives as `estimator:`."""

from geonets.engineering.formulas import FORMULAS
from geonets.models.baselines.cart import CartClassifier
from geonets.models.baselines.chaid import ChaidClassifier
from geonets.models.baselines.estimators import build_baseline_kind
from geonets.models.baselines.formulas import FormulaKind
from geonets.models.blend import BlendKind
from geonets.models.kind import ModelKind
from geonets.models.neural.estimators import NETWORK_KIND

MODEL_KINDS: dict[str, ModelKind] = {
    "network": NETWORK_KIND,
    "blend": BlendKind(has_network=True, contains_training_rows=True),
    "linear": build_baseline_kind("linear", is_linear=True),
    "knn": build_baseline_kind("knn", contains_training_rows=True),
    "svr": build_baseline_kind("svr", is_slow=True, contains_training_rows=True),
    "tree": build_baseline_kind("tree"),
    "forest": build_baseline_kind("forest", is_slow=True),
    "extra_trees": build_baseline_kind("extra_trees", is_slow=True, contains_training_rows=True),  # a leaf is a row
    "boosting": build_baseline_kind("boosting", is_slow=True),
    "adaboost": build_baseline_kind("adaboost", is_slow=True),
    "gp": build_baseline_kind("gp", is_slow=True, contains_training_rows=True),
    "stack": build_baseline_kind("stack", is_slow=True, contains_training_rows=True),  # the model `stacking`
    "chaid": ModelKind(classifier=ChaidClassifier, is_slow=True),
    "cart": ModelKind(classifier=CartClassifier),
    **{name: FormulaKind(uses_preparation=False) for name in FORMULAS},
}
