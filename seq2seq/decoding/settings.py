"""The settings of a search."""

from dataclasses import dataclass

from seq2seq.settings import Checked, SettingError, setting

WIDEST_BEAM = 1000


@dataclass(frozen=True)
class SearchSettings(Checked):
    beam: int = setting(5, "Hypotheses kept at each step; 1 is greedy.", least=1, most=WIDEST_BEAM)
    length_penalty: float = setting(1.0, "Rank by log-probability / length ** this.", least=0, most=4)
    results: int = setting(1, "Translations of each sentence; more than one keeps every hypothesis to its end.")
    scores: bool = setting(True, "Greedy search is quicker without them.")
    exact: bool = setting(True, "Without it, a narrow beam may preview the logits and round their sum.")
    repeats: int = setting(2, "Times that a phrase may stand in a row, unless the source repeats more.", least=1)

    @staticmethod
    def label(name: str) -> str:
        return "the " + name.replace("_", " ")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.results <= self.beam:
            raise SettingError(f"the number of translations must be from 1 to the beam, {self.beam}")
