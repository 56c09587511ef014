"""The pairs that people translated: parallel corpora, software's catalogues and CLDR's names."""

import re
from collections.abc import Iterator
from pathlib import Path

import polib
from babel import Locale

from seq2seq.corpora.lines import read_lines
from tools.bundled import packages
from tools.bundled.store import Pair

# Each one's files in the folder of corpora, less the language and what follows it.
CORPORA = {
    "tatoeba": "tatoeba-en-fr/train",
    "europarl": "europarl-en-fr/train",
    "python-docs": "more-en-fr/python-docs",
    "django-docs": "more-en-fr/django-docs",
    "canada-laws": "more-en-fr/canada-laws",
}
# Every licence here is permissive. README.md lists them, so add to both.
SOFTWARE = (
    "apache-superset==6.1.0",
    "django==6.1.4",
    "django-cms==5.1.3",
    "django-filer==3.6.0",
    "django-helpdesk==2.6.1",
    "django-oscar==4.2.1",
    "djangorestframework==3.18.3",
    "flask-appbuilder==5.3.1",
    "flask-security==5.9.2",
    "horizon==27.0.0",
    "indico==3.3.14",
    "invenio-app-rdm==14.0.5",
    "jupyterlab-language-pack-fr-fr==4.5.post3",
    "mezzanine==6.1.1",
    "modoboa==2.14.0",
    "netbox==4.7.3",
    "pgadmin4==9.18",
    "sphinx==9.2.0",
    "spyder==6.1.8",
    "trac==1.6",
)
VALIDATION_SOFTWARE = ("django-machina==1.3.1", "invenio-communities==29.3.0")
WAGTAIL, ALLAUTH = "wagtail==8.1.1", "django-allauth==65.24.0"


def corpus(corpora: Path, name: str) -> list[Pair]:
    """The pairs of `name`.en and `name`.fr, which may be compressed."""
    found = [next(corpora.glob(f"{name}.{language}*"), None) for language in ("en", "fr")]
    if not all(found):
        raise SystemExit(f"error: {corpora} has no {name}.en and {name}.fr")
    return list(zip(*map(read_lines, found), strict=True))


def messages(downloads: Path, *requirements: str) -> list[Pair]:
    """The packages' distinct messages that have a reviewed French translation, each on one line."""
    pairs = (
        (" ".join(english.split()), " ".join(french.split()))
        for requirement in requirements
        for catalogue in _catalogues(downloads, requirement)
        for entry in catalogue.translated_entries()
        if not entry.obsolete
        for english, french in zip(
            (entry.msgid, entry.msgid_plural), entry.msgstr_plural.values() or [entry.msgstr], strict=False
        )
    )
    return [pair for pair in dict.fromkeys(pairs) if all(pair)]


def _catalogues(downloads: Path, requirement: str) -> Iterator[polib.POFile | polib.MOFile]:
    wheel = packages.wheel(downloads, requirement)
    names = [name for name in wheel.namelist() if re.search(r"/fr(_FR)?/LC_MESSAGES/.*\.[mp]o$", name)]
    for name in names:
        if name.endswith(".po"):
            yield polib.pofile(wheel.read(name).decode())
        elif name.removesuffix(".mo") + ".po" not in names:
            yield polib.mofile(wheel.read(name))


def cldr_names() -> Iterator[Pair]:
    """Countries, languages, currencies, months and days."""
    tables = (
        [each.territories, each.languages, each.currencies, each.months["format"]["wide"], each.days["format"]["wide"]]
        for each in (Locale("en"), Locale("fr"))
    )
    for english, french in zip(*tables, strict=True):
        for key in english:
            if key in french:
                yield english[key], french[key][:1].upper() + french[key][1:]
