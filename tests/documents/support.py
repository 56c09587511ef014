"""Documents go through their parser and writer with a function in place of the model."""

from seq2seq.corpora.languages import Languages
from seq2seq.documents.document import Original
from seq2seq.documents.translating import parse
from seq2seq.text.items import TranslatedText, joined


def quoting(text):
    """Puts «» around what lies between breaks, so that a test sees what was translated together."""
    result, stretch = [], []
    for each in [*text, None]:
        if each is not None and (isinstance(each, str) or each.kind != "break"):
            stretch += [*each.partition(each.strip() or " ")] if isinstance(each, str) else [each]
            continue
        solid = [at for at, piece in enumerate(stretch) if not isinstance(piece, str) or piece.strip()]
        if any(isinstance(piece, str) and piece.strip() for piece in stretch):
            stretch.insert(solid[-1] + 1, "»")
            stretch.insert(solid[0], "«")
        result += [*stretch, each]
        stretch = []
    return joined(result)


def saying(*pieces):
    """Answers with these strings, and with the text's items where there are numbers."""

    def model(text):
        items = [each for each in text if not isinstance(each, str)]
        return [each if isinstance(each, str) else items[each] for each in pieces]

    return model


def parsed(format, content, target="fr", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return parse(Original(data, "the file", languages=Languages("en", target), **options), format)


def translated(format, content, model=quoting, **options):
    document = parsed(format, content, **options)
    answers = map(model, document.texts)
    data = document.write(
        [each if isinstance(each, TranslatedText) else TranslatedText(each, 0.5, []) for each in answers]
    )
    return data if isinstance(content, bytes) else data.decode()
