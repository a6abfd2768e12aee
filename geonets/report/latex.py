"""LaTeX that needs no package, and that compiles both on its own and through `\\input`."""

import re
from collections.abc import Sequence

from pylatexenc.latexencode import UnicodeToLatexEncoder

_ENCODER = UnicodeToLatexEncoder(unknown_char_policy="unihex", unknown_char_warning=False)
_UNSUPPORTED_CHARACTER = re.compile(r"[^\x00-\u017f\u0370-\u03ff\u2010-\u22ff]")  # beyond Latin, Greek and signs
_PREAMBLE = r"""% Compile this file as it is, or \input it.
\makeatletter
\ifx\@nodocument\relax\def\geonetsend{}\else\def\geonetsend{\end{document}}\documentclass{article}
\addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}\begin{document}\fi
\makeatother
"""


def escape_text(text: object) -> str:
    """Escape `text` for LaTeX. Characters that the default fonts lack are replaced by their code points."""
    supported = _UNSUPPORTED_CHARACTER.sub(lambda match: f"(U+{ord(match[0]):04X})", " ".join(str(text).split()))
    prefix = "{}" if supported.startswith(("[", "*")) else ""
    return prefix + _ENCODER.unicode_to_latex(supported)


def format_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str = "") -> str:
    """Return a table environment. `caption`, `header` and `rows` must already be escaped."""
    lines = [" & ".join(cells) + r" \\" for cells in [header, *rows]]
    return "\n".join(
        [
            r"\begin{table}[!htp]\centering\small",
            rf"\caption{{{caption}}}\smallskip",
            rf"\begin{{tabular}}{{{alignment or 'l' + 'r' * (len(header) - 1)}}}\hline",
            lines[0] + r"\hline",
            *lines[1:],
            r"\hline\end{tabular}",
            r"\end{table}",
        ]
    )


def format_document(blocks: Sequence[str]) -> str:
    return _PREAMBLE + "\n" + "\n\n".join(blocks) + "\n\\geonetsend\n"
