"""`seq2seq report`: one HTML file that shows how runs went."""

import logging
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.data_options import Encoding
from seq2seq.commands.extras import require_extra
from seq2seq.commands.options import Device, Precision, Quiet, Threads

log = logging.getLogger(__name__)

TEST_SET = "A test set, beside the validation set"


def report(
    model: Annotated[list[Path], Option(metavar="DIR...", help="The folder of each run, finished or not.")],
    output: Annotated[Path, Option(metavar="FILE.html", help="Where to write.")],
    source: Annotated[
        Path | None, Option(metavar="FILE", help="Sentences for each model to translate.", rich_help_panel=TEST_SET)
    ] = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="Their right translations.", rich_help_panel=TEST_SET)
    ] = None,
    encoding: Encoding = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Write one HTML file with the curves, speed, samples and attention of one or several runs.

    Example: seq2seq report --model runs/small runs/large --output report.html
    """
    require_extra("report", "matplotlib", "jinja2")
    if bool(source) != bool(reference):
        raise BadParameter("--source and --reference go together")
    if output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(f"{output} exists and is not an HTML file; name another --output")
    from seq2seq.corpora.languages import Languages, in_file_name
    from seq2seq.corpora.lines import plain_name
    from seq2seq.evaluation import read_test_set
    from seq2seq.report.page import write_report
    from seq2seq.report.runs import TestSet

    show_messages(quiet)
    test = None
    if source and reference:
        languages = Languages(*(in_file_name(plain_name(path).name) for path in (source, reference)))
        test = TestSet(source.name, *read_test_set(source, reference, encoding), languages)
    write_report(model, output, test, device=device, threads=threads, precision=precision)
    log.info("Wrote %s", output)
