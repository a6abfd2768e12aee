"""Classifies a column by its header: origin, serial number, category, quantity or comment."""

import re
from difflib import get_close_matches

from geonets.data.tables.names import normalize_name, parse_header
from geonets.data.tables.reading import UNNAMED_PREFIX


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PUBLICATION_WORDS = _split_words(
    "reference references ref refs author authors researcher researchers investigator investigators study paper "
    "publication citation literature doi referencia autor"
)
# These mark an origin whatever the column contains.
_ORIGIN_WORDS = _PUBLICATION_WORDS | _split_words(
    "site borehole boreholes boring bore hole bh sounding trench pit project campaign earthquake eq station group "
    "sitio sondeo sismo standort bohrung forage"
)
_SOURCE_WORDS = _PUBLICATION_WORDS | _split_words("source database dataset laboratory lab fuente quelle")
# The additional words may also mark a category: "Pile" may contain "bored" and "driven".
_POSSIBLE_ORIGIN_WORDS = (
    _ORIGIN_WORDS
    | _SOURCE_WORDS
    | _split_words(
        "pile specimen sample test case experiment series batch mix location locality place program programme title "
        "event record motion frame building structure bridge tunnel dam footing wall beam pilote probeta ensayo pfahl "
        "probe versuch pieu essai"
    )
)
_SERIAL_WORDS = _split_words("id no nr num number nro index idx row serial sl sn item obs entry")
_STOP_WORDS = _split_words("name code label mark designation data history year and original s n")
_NOMINAL_WORDS = _split_words("type kind category")  # integers under these are never a quantity
_CATEGORY_WORDS = _NOMINAL_WORDS | _split_words(
    "class grade mode method shape section material soil rock lithology uscs zone condition"
)
_QUANTITY_WORDS = _split_words(
    "depth z elevation elev level chainage distance year month day days age time hour week storey storeys story "
    "stories floor floors cycle cycles length height blows spt profundidad tiefe profondeur"
)
_COMMENT_WORDS = _split_words(
    "note notes remark remarks comment comments observations observaciones bemerkung bemerkungen"
)
_MIN_FUZZY_LENGTH = 7  # shorter words that differ by one letter are distinct: pile, piles
_MIN_FUZZY_SIMILARITY = 0.88


def _tokenize_header(header: str) -> set[str]:
    text = header.replace("#", " no ").replace("°", "o").replace("º", "o")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)  # splits camel case
    return {_correct_spelling(word) for word in normalize_name(text).split("_") if word}


def _correct_spelling(word: str) -> str:
    if len(word) < _MIN_FUZZY_LENGTH or word.endswith("s"):  # a plural such as "specimens" is a count
        return word
    matches = get_close_matches(word, _POSSIBLE_ORIGIN_WORDS, n=1, cutoff=_MIN_FUZZY_SIMILARITY)
    return matches[0] if matches else word


def is_origin(header: str) -> bool:
    """True for "Site", "Pile No." and "Author (year)"; false for "Site class", "Pile length" and "No. of piles"."""
    words = _tokenize_header(header)
    if "id" in words and not (parse_header(header)[1] or words & _NOMINAL_WORDS):
        return True
    return is_possible_origin(header) and bool(words & (_ORIGIN_WORDS | _SERIAL_WORDS | {"name"}))


def is_possible_origin(header: str) -> bool:
    """True for "Site", and for a `header` such as "Pile" that may mark either an origin or a category."""
    words = _tokenize_header(header)
    return bool(words & _POSSIBLE_ORIGIN_WORDS) and words <= _POSSIBLE_ORIGIN_WORDS | _SERIAL_WORDS | _STOP_WORDS


def is_source(header: str) -> bool:
    """True for "Author", "Data source" and "Published in"; false for "Site"."""
    return any(word in _SOURCE_WORDS or word == "pub" or word.startswith("publi") for word in _tokenize_header(header))


def is_year(header: str) -> bool:
    return bool(re.search(r"year(?!s)|\b(yr|date|jahr|año|année|published)\b", " ".join(_tokenize_header(header))))


def is_serial_number(header: str) -> bool:
    """True for "No.", "#" and "S/N"; false for "Plasticity index"."""
    words = _tokenize_header(header)
    if header.startswith(UNNAMED_PREFIX) or not words or words == {"s", "n"}:
        return True
    return bool(words & _SERIAL_WORDS) and words <= _SERIAL_WORDS | _STOP_WORDS


def is_category(header: str) -> bool:
    return bool(_tokenize_header(header) & _CATEGORY_WORDS)


def is_nominal(header: str) -> bool:
    """True for "Pile type" and "Surface code"; false for "Concrete grade", whose numbers may be a quantity."""
    return bool(_tokenize_header(header) & (_NOMINAL_WORDS | {"code"}))


def is_quantity(header: str) -> bool:
    """True if `header` has a unit, or names a quantity that may increase by 1 per row, such as "Depth"."""
    return bool(parse_header(header)[1] or _tokenize_header(header) & _QUANTITY_WORDS)


def is_comment(header: str) -> bool:
    return _tokenize_header(header) <= _COMMENT_WORDS
