"""The options of a training run. Each is None unless given, so that a preset or a file can set it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

MODEL, LEARNING, LENGTH, RUN = "Model", "Learning", "Length of the run", "Run"
BY_SIZE = "by the corpus's size"


def _option(panel: str, help: str, default: object = None, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, show_default=default is not None and str(default), rich_help_panel=panel, **more)


Folder = Annotated[Path, Option(metavar="DIR", help="The folder to save the model in.")]
Preset = Annotated[Literal["default", "best", "sutskever"] | None, _option(RUN, "A set of settings to start from.")]
Config = Annotated[Path | None, _option(RUN, "Settings in TOML, named as these options are.", metavar="FILE")]
Resume = Annotated[bool, _option(RUN, "Go on from the folder's checkpoint.", None, "--resume")]
Overwrite = Annotated[bool, _option(RUN, "Replace the run in the folder.", None, "--overwrite")]
InitFrom = Annotated[
    Path | None, _option(RUN, "Fine-tune this model, or `bundled`, keeping its vocabulary.", metavar="DIR")
]
Seed = Annotated[int | None, _option(RUN, "The same seed gives the same model.", 1, min=0)]
CheckpointMinutes = Annotated[float | None, _option(RUN, "Time between checkpoints.", 5, min=0)]

Cell = Annotated[Literal["lstm", "peephole", "gru", "rnn"] | None, _option(MODEL, "The recurrent cell.", "lstm")]
Hidden = Annotated[str | None, _option(MODEL, "The width, or the cells of each layer.", 256, metavar="N[,N...]")]
Layers = Annotated[int | None, _option(MODEL, "Recurrent layers.", 2, min=1)]
Attention = Annotated[bool | None, _option(MODEL, "Without it, the encoder's last state starts the decoder.", "on")]
Bidirectional = Annotated[bool | None, _option(MODEL, "Read the source in both directions.", "on")]
ReverseSource = Annotated[bool | None, _option(MODEL, "Read the source last word first.", "on")]
Residual = Annotated[bool | None, _option(MODEL, "Residual blocks, rather than plain stacking.", "on")]
Unit = Annotated[Literal["subword", "word", "character"] | None, _option(MODEL, "What a token is.", "subword")]
JointVocab = Annotated[bool | None, _option(MODEL, "One vocabulary for both languages.", "on")]
VocabSize = Annotated[int | None, _option(MODEL, "The most tokens in a vocabulary.", BY_SIZE, min=1)]
TargetVocabSize = Annotated[int | None, _option(MODEL, "The same for a separate target vocabulary.", min=1)]

Epochs = Annotated[float | None, _option(LENGTH, "Passes over the data.", BY_SIZE, min=0)]
MaxSteps = Annotated[int | None, _option(LENGTH, "Finish after this many batches.", min=1)]
MaxMinutes = Annotated[float | None, _option(LENGTH, "Fit the run into this time.", min=0)]
Patience = Annotated[int | None, _option(LENGTH, "Wind down after this many validations with no gain.", min=1)]
ValidEvery = Annotated[int | None, _option(LENGTH, "Steps between validations.", "about an epoch", min=1)]

BatchTokens = Annotated[int | None, _option(LEARNING, "Target tokens in a batch, over all ranks.", BY_SIZE, min=1)]
PassTokens = Annotated[
    int | None, _option(LEARNING, "Take a batch in passes of this size, to save memory.", 4096, min=1)
]
LearningRate = Annotated[float | None, _option(LEARNING, "The peak rate.", 0.005, min=0)]
Dropout = Annotated[float | None, _option(LEARNING, "The share of units to drop.", BY_SIZE, min=0, max=0.99)]
WordDropout = Annotated[float | None, _option(LEARNING, "The share of tokens to drop.", 0, min=0, max=0.99)]
RDrop = Annotated[
    float | None, _option(LEARNING, "Run each batch twice, and give their agreement this weight.", 0, min=0)
]
Precision = Annotated[
    Literal["auto", "16-bit", "float32"] | None,
    _option(LEARNING, "Of the products; auto is int8 where there is dropout.", "auto"),
]
LabelSmoothing = Annotated[float | None, _option(LEARNING, "Probability to spread evenly.", 0.1, min=0, max=0.99)]
