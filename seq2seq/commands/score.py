"""`seq2seq score` and `seq2seq rescore`: a model's opinion of translations that it is given."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.data_options import Encoding
from seq2seq.commands.options import Device, Models, Precision, Quiet, Threads

Source = Annotated[Path, Option(metavar="FILE", help="Source text, a sentence a line.")]


def score(
    source: Source,
    target: Annotated[Path, Option(metavar="FILE", help="Its translation, line for line.")],
    model: Models = None,
    per_token: Annotated[bool, Option("--per-token", help="Divide by the target's tokens, its end included.")] = False,
    encoding: Encoding = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print the natural log-probability of each translation, a line for a pair.

    Example: seq2seq score --model runs/en-fr --source test.en --target test.fr
    """
    from seq2seq.scoring import score_files
    from seq2seq.translator import Translator

    show_messages(quiet)
    translator = Translator(model, device=device, threads=threads, precision=precision)
    for scores in score_files(translator, source, target, encoding):
        print(f"{sum(scores) / (len(scores) if per_token else 1):.4f}")


def rescore(
    source: Source,
    nbest: Annotated[Path, Option(metavar="FILE", help="Lines of `index ||| text ||| features ||| score`.")],
    model: Models = None,
    weight: Annotated[float, Option(min=0, max=1, help="Our share of the new score; the list's has the rest.")] = 0.5,
    length_penalty: Annotated[
        float, Option(min=0, max=4, help="Divide our log-probability by length ** this, as the other system did.")
    ] = 0.0,
    best: Annotated[bool, Option("--best", help="Print only the best text for each source line.")] = False,
    encoding: Encoding = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Re-rank another system's Moses n-best list by the average of its scores and ours.

    Example: seq2seq rescore --model runs/en-fr --source test.en --nbest other.nbest --best
    """
    from seq2seq import scoring
    from seq2seq.decoding.moses import nbest_line
    from seq2seq.translator import Translator

    show_messages(quiet)
    translator = Translator(model, device=device, threads=threads, precision=precision)
    for candidates in scoring.rescore(translator, source, nbest, weight, length_penalty, encoding):
        if best:
            print(candidates[0].text if candidates else "")
            continue
        for each in candidates:
            print(nbest_line(each.source, each.text, each.features, each.score, *each.more))
