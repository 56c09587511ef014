"""`seq2seq translate`: a filter from source lines to their translations."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from seq2seq.commands.console import progress_bar, show_messages
from seq2seq.commands.data_options import Encoding
from seq2seq.commands.options import SEARCH, Beam, Device, Glossary, GlossaryColumns, Models, Precision, Quiet, Threads

if TYPE_CHECKING:
    from seq2seq.translator import Translation

OUTPUT = "Output"
Format = Literal["text", "jsonl", "moses"]


def translate(
    model: Models = None,
    input: Annotated[Path | None, Option(metavar="FILE", help="The text to translate.", show_default="stdin")] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Where to write.", show_default="stdout")] = None,
    encoding: Encoding = None,
    glossary: Glossary = None,
    columns: GlossaryColumns = None,
    split: Annotated[
        bool | None,
        Option(help="Translate a line sentence by sentence.", show_default="as the corpus suggests"),
    ] = None,
    beam: Beam = None,
    length_penalty: Annotated[
        float | None,
        Option(
            min=0,
            max=4,
            help="Rank by log-probability / length ** this.",
            show_default="the model's, usually 1",
            rich_help_panel=SEARCH,
        ),
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="Sentences that a thread takes at a time.", rich_help_panel=SEARCH)
    ] = None,
    nbest: Annotated[int, Option(min=1, max=1000, help="Translations for each line.", rich_help_panel=OUTPUT)] = 1,
    format: Annotated[
        Format | None,
        Option(
            help="jsonl and moses add sentence and token scores.",
            show_default="text; moses with --nbest; jsonl with --alignments",
            rich_help_panel=OUTPUT,
        ),
    ] = None,
    alignments: Annotated[
        bool,
        Option("--alignments", help="Add the source token that each token attended to.", rich_help_panel=OUTPUT),
    ] = False,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Translate text, a line for a line, or fill the gaps in a PO or XLIFF file.

    Example: echo "Where is the station?" | seq2seq translate

    Example: seq2seq translate --model runs/en-fr < test.en > test.out

    Example: seq2seq translate --model runs/en-fr --input messages.po --output fr.po
    """
    if beam and nbest > beam:
        raise BadParameter(f"--nbest {nbest} needs --beam {nbest} or more")
    from seq2seq.commands.pipe import numbered_chunks, run_filter, stdin_blocks
    from seq2seq.corpora.languages import Languages
    from seq2seq.corpora.lines import read_bytes
    from seq2seq.documents.catalogues import catalogue_format, fill_catalogue
    from seq2seq.errors import Seq2SeqError
    from seq2seq.files import open_output
    from seq2seq.translator import Translator

    show_messages(quiet)
    translator = Translator(
        model, device=device, threads=threads, precision=precision, glossary=glossary, columns=columns
    )
    if alignments and not translator.has_attention:
        raise Seq2SeqError("--alignments needs a model with attention")
    search: dict[str, Any] = {
        "beam": beam,
        "length_penalty": length_penalty,
        "split": split,
        "batch_size": batch_size,
    }
    style = format or ("jsonl" if alignments else "moses" if nbest > 1 else "text")

    if input and catalogue_format(input):
        if style != "text" or nbest > 1 or alignments:
            raise BadParameter("--nbest, --format and --alignments are for text, not for PO or XLIFF files")
        languages = Languages(translator.source_lang, translator.target_lang)
        return fill_catalogue(input, output, languages, lambda lines: translator.translate(lines, **search), encoding)

    def answer(before: int, lines: list[str]) -> str:
        if style == "text" and nbest == 1 and not alignments:
            return "\n".join(translator.translate(lines, **search)) + "\n"
        found = translator.nbest(lines, nbest, alignments=alignments, **search)
        return "".join(_formatted(style, before + at, each, nbest) for at, each in enumerate(found))

    with ExitStack() as stack:
        file = stack.enter_context(open_output(output))
        bar = None
        if input and input.is_file() and not quiet and not file.isatty() and sys.stderr.isatty():
            total = sum(len(lines) for _, lines in numbered_chunks(read_bytes(input), encoding, warnings=0))
            bar = stack.enter_context(progress_bar(total))

        def write(text: str, lines: int) -> None:
            file.write(text.encode())
            file.flush()
            if bar:
                bar(advance=lines)

        chunks = numbered_chunks(read_bytes(input) if input else stdin_blocks(), encoding)
        run_filter(chunks, answer, write, runners=min(2, translator.device.threads))


def _formatted(style: Format, index: int, translations: "list[Translation]", nbest: int) -> str:
    from seq2seq.decoding.moses import nbest_line

    if style == "jsonl":
        record = {"line": index + 1, "translations": list(map(_as_json, translations))}
        return json.dumps(record, ensure_ascii=False) + "\n"
    lines = []
    for each in translations:
        links = [] if each.attention is None else [" ".join(f"{i}-{j}" for i, j in each.alignment)]
        tokens = " ".join(f"{score:.4f}" for score in each.token_scores)
        features = f"seq2seq= {each.log_probability:.4f} tokens= {tokens}".rstrip()
        lines.append(
            nbest_line(index, each.text, features, each.score, *links)
            if style == "moses"
            else " ||| ".join([each.text, *links])
        )
    # Plain text has no numbers, so every input gets the same number of lines.
    return "".join(line + "\n" for line in lines + [""] * (nbest - len(lines)) * (style == "text"))


def _as_json(translation: "Translation") -> dict[str, Any]:
    record = {
        "text": translation.text,
        "score": round(translation.score, 5),
        "log_probability": round(translation.log_probability, 5),
        "tokens": translation.tokens,
        "token_scores": [round(score, 5) for score in translation.token_scores],
    }
    if translation.attention is not None:
        record |= {"source_tokens": translation.source_tokens, "alignment": translation.alignment}
    return record
