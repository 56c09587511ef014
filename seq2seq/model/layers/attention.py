"""The decoder's view of the source."""

from seq2seq.kernels.tensors import Sequences, Tensor
from seq2seq.model.layers.dense import LayerNorm, Linear
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape


class AttentionBlock:
    """x + dropout(project(attend(query(norm(x)), memory))): scaled dot products, in several heads.

    x, and the result   [target tokens, width]
    memory              [source tokens, 2 * width]: keys and then values, from `key_value` of the encoder's output
    alignment           [target tokens, longest source]: gets the weights, averaged over the heads
    """

    def __init__(self, parameters: Parameters, name: str, width: int, source_width: int, heads: int) -> None:
        self.heads = max(each for each in range(1, min(heads, width) + 1) if width % each == 0)
        self.norm = LayerNorm(parameters, f"{name}.norm", width)
        self.query = Linear(parameters, f"{name}.query", width, width)
        self.key_value = Linear(parameters, f"{name}.key_value", source_width, 2 * width)
        self.project = Linear(parameters, f"{name}.project", width, width)

    def __call__(
        self,
        tape: Tape,
        x: Tensor,
        target: Sequences,
        memory: Tensor,
        source: Sequences,
        alignment: Tensor | None = None,
    ) -> Tensor:
        """Each of `target.spans` attends to its own source. In a search, a span is a sentence's whole beam."""
        program, queries = tape.program, self.query(tape, self.norm(tape, x))
        context = program.like(x, x.width)
        program.attend_forward(queries, target.spans, memory, source, self.heads, context, alignment)

        @tape.on_backward
        def backward() -> None:
            with tape.fresh_gradient(queries) as d_queries, tape.fresh_gradient(memory) as d_memory:
                program.attend_backward(
                    context.needed_gradient, queries, target, memory, source, self.heads, d_queries, d_memory
                )

        return self.project.onto(tape, x, context, target)
