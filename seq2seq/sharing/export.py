"""`export`: what translating needs, and a model card, in one file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from seq2seq import storage
from seq2seq.errors import Seq2SeqError
from seq2seq.files import open_output, refuse_overwriting
from seq2seq.model.archive import write_archive
from seq2seq.sharing.card import model_card

CARD = "README.md"


def export(model: str | Path, output: str | Path) -> Path:
    """Write `model` to the zip file `output`, which can then stand wherever a model's folder can."""
    model, output = Path(model), Path(output)
    if output.suffix.lower() != ".zip":
        raise Seq2SeqError(f"an exported model is a zip file, so its name must end in .zip, and {output} does not")
    refuse_overwriting(output, model)
    saved = storage.read_model(model)
    if output.is_file() and output.stat().st_size:
        try:
            storage.read_model(output)
        except Seq2SeqError:
            raise Seq2SeqError(f"{output} is not an exported model, so it is kept. Name another file") from None
    # The files are written afresh from what was read, so nothing else in the folder can come along.
    with TemporaryDirectory() as name:
        folder = Path(name)
        storage.write_description(folder, saved.description)
        storage.write_weights(folder, {**saved.weights, **saved.preview})
        members = {path.name: path.read_bytes() for path in sorted(folder.iterdir(), key=lambda path: path.name)}
    card = model_card(saved, output.name, storage.is_bundled(model))
    with open_output(output) as file:
        write_archive(file, {CARD: card.encode(errors="replace"), **members})
    return output
