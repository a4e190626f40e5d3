"""Puts the parts into one HTML file."""

import base64
import hashlib
import logging
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from leaklens.base import code_state
from leaklens.items import Mask
from leaklens.report.catalogue import SECTIONS
from leaklens.report.caveats import caveats_of, corpus_notes, small_bins
from leaklens.report.censor import Censor
from leaklens.report.exhibits import Exhibits
from leaklens.report.findings import findings
from leaklens.report.findings.gate import for_release
from leaklens.report.glossary import Glossary
from leaklens.report.origins import commit, finished, origins
from leaklens.report.pairs import PairData, pair_data
from leaklens.report.signoff import signoff
from leaklens.verdict import Results, counted, first_screen, percent

log = logging.getLogger(__name__)

MOST_BYTES = 20_000_000

_HERE = Path(__file__).parent
_STYLES = ("page.css", "decision.css", "print.css")
_SCRIPTS = (
    *("blocks.js", "address.js", "choice.js", "enlarge.js"),
    *("pair_rows.js", "pair_details.js", "pair_list.js", "start.js"),
)
_SLACK = 0.01  # For the names of the pairs' blocks, and the sentences on what is left out.


class Page(NamedTuple):
    """The text of report.html."""

    html: str
    left_out: list[str]
    """What had to go for the file to stay within its size."""


def build_page(results: Results, mask: Mask, most_bytes: int = MOST_BYTES) -> Page:
    """Build report.html. The pairs get the room that the figures and tables leave."""
    censor = Censor.of(results)
    exhibits = Exhibits(results, censor, most_bytes)
    template = _template("page.html.j2", results, _STYLES, _SCRIPTS)
    parts = {
        "decision": first_screen(results.verdict),
        "has_limits": bool(results.verdict.checks),
        "findings": findings(results),
        "meanings": {name: for_release(results, name) for name in SECTIONS},
        "small_bins": list(small_bins(results)),
        "corpus_notes": corpus_notes(results),
        "exhibits": exhibits,
        "sections": SECTIONS,
        "origins": origins(results, censor),
    }

    def render(pairs: PairData) -> Page:
        left_out = [*exhibits.left_out, *pairs.left_out]
        warnings = caveats_of(results, left_out, censor)
        html = template.render(parts, pairs=pairs, caveats=warnings, glossary=Glossary())
        return Page(html, left_out)

    without_pairs = len(render(PairData({}, {}, [])).html.encode())
    room = round((1 - _SLACK) * most_bytes) - without_pairs
    page = render(pair_data(results, mask, censor, room))
    if (size := len(page.html.encode())) > most_bytes:
        log.warning(f"The report takes {size / 1e6:.1f} MB, with all left out that can be.")
    return page


def build_signoff(results: Results, mask: Mask) -> str:
    """Return the text of signoff.html."""
    shown = signoff(results, mask)
    # Every character is escaped, since the name of a folder may hold any.
    footer = f"{results.folder.resolve().name}, SHA-256 {shown['hash']}"
    escaped = "".join(f"\\{ord(character):06x}" for character in footer)
    on_each_sheet = f'\n:root {{ --study: "{escaped}"; }}'
    return _template("signoff.html.j2", results, ["signoff.css"], own_style=on_each_sheet).render(
        shown
    )


def _template(
    name: str,
    results: Results,
    styles: Iterable[str],
    scripts: Iterable[str] = (),
    own_style: str = "",
) -> Template:
    """Load a page's template, and give it its assets and what names the study."""
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "prose": partial(_prose, titles=results.verdict.titles),
        "percent": percent,
        "counted": counted,
    }
    style, script = _joined(styles) + own_style, _joined(scripts)
    shared = {
        "config": results.config,
        "study": results.folder.resolve().name,
        "finished": finished(results),
        "commit": commit(code_state(), 10),
        "style": Markup(style),
        "script": Markup(script),
        "policy": _policy(style, script),
    }
    return environment.get_template(name, globals=shared)


def _prose(sentence: str, titles: Mapping[str, str]) -> Markup:
    """Escape a sentence, and mark its names in backticks. A model with a title goes by that."""

    def marked(name: re.Match[str]) -> str:
        if name[1] in titles:
            return f"<code>{escape(titles[name[1]])}</code>"
        # A name is quoted, as `none` may be one. A path or a setting is code.
        is_code = re.search(r"[/_]|: |\.json$|^leaklens ", name[1])
        return f"<code>{name[1]}</code>" if is_code else f"“{name[1]}”"

    return Markup(re.sub(r"`([^`]+)`", marked, str(escape(sentence))))


def _joined(names: Iterable[str]) -> str:
    return "\n".join((_HERE / "assets" / name).read_text(encoding="utf-8") for name in names)


def _policy(style: str, script: str) -> str:
    """The browser loads nothing, and runs no script or style but the page's own."""

    def source(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; img-src data:; style-src {source(style)}; "
        f"script-src {source(script)}; base-uri 'none'; form-action 'none'"
    )
