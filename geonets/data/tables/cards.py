"""A card records a table's provenance and default columns, in the sidecar file `<name>.card.yaml`."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from geonets.errors import require_choice
from geonets.paths import TABLES, write_text
from geonets.serialization import stored_as
from geonets.settings import build_settings, dump_yaml, read_yaml

CARD_SUFFIX = ".card.yaml"
_ORIGINS = ("measured", "computed by its authors", "simulated here", "stand-in", "the user's")


@stored_as(
    "card",
    origin="origin",
    title="title",
    credit="credit",
    caution="caution",
    notes="notes",
    features="features",
    targets="targets",
    group="group",
    inputs="inputs",
    row="row",
    collapses="collapses",
    analyses="analyses",
    has_spectra="has_spectra",
    holds_for="holds_for",
    sha256="sha256",
)
@dataclass
class Card:
    origin: str = "the user's"
    title: str = ""
    credit: str = ""
    caution: str = ""
    notes: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)  # defaults for training on this table
    targets: list[str] = field(default_factory=list)
    group: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # a description of each feature
    row: str = ""  # the entity that one row represents, if a user might pass one row per soil layer by mistake
    collapses: str = ""  # the column of collapse counts; a collapsed analysis has no target
    analyses: str = ""  # the column of analysis counts; empty if each row is one analysis
    has_spectra: bool = False  # a row's `motion` and `scale` select its spectrum from `<name>_spectra.csv`
    holds_for: str = ""  # the ground motions to which a model of the table is limited
    sha256: str = ""  # of the table when the card was written

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [f"Origin: {self.origin}.", self.title, self.caution]))


def list_table_names() -> list[str]:
    """Return the names of the bundled and the downloadable tables."""
    return sorted(path.name.removesuffix(CARD_SUFFIX) for path in TABLES.glob(f"*{CARD_SUFFIX}"))


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_card(table_path: Path) -> Card:
    """Return the card beside `table_path`, or a default. A checksum mismatch appends a warning to `caution`."""
    card_path = table_path.with_suffix(CARD_SUFFIX)
    if not card_path.is_file():
        return Card()
    card = build_settings(Card, read_yaml(card_path))
    require_choice("origin", card.origin, _ORIGINS)
    if card.sha256 and table_path.is_file() and card.sha256 != compute_sha256(table_path):
        return replace(card, caution=f"{card.caution} The table was edited after its card was written.".strip())
    return card


def write_card(card: Card, table_path: Path) -> None:
    """Write the nonempty fields of `card` beside `table_path`, with the table's current checksum."""
    content = asdict(replace(card, sha256=compute_sha256(table_path)))
    write_text(table_path.with_suffix(CARD_SUFFIX), dump_yaml({key: value for key, value in content.items() if value}))
