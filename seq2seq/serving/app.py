"""The routes."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from seq2seq.decoding.budget import OverBudget
from seq2seq.errors import Seq2SeqError
from seq2seq.serving.answers import answer_queries
from seq2seq.serving.downloads import Downloads
from seq2seq.serving.forms import Query, Texts
from seq2seq.serving.lanes import Lanes, Overloaded, Work
from seq2seq.serving.messages import EarlyRefusal, Json, Reader, Unread
from seq2seq.serving.pairs import Pair, described, find_pair, language_list

USUAL_BEAM = 5
WEIGHTS_PER_CHARACTER = 20  # prose has about 12 attention weights for each character
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}  # Windows guesses them wrongly
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class _Service:
    def __init__(self, pairs: Sequence[Pair], most_characters: int, most_file_bytes: int) -> None:
        self._pairs, self._most_characters, self._most_file_bytes = pairs, most_characters, most_file_bytes
        device = pairs[0].translator.device
        self._lanes = Lanes(device.threads, device.batching.workers, most_characters)
        self._reader = Reader(most_characters, most_file_bytes)
        self._downloads = Downloads()
        self._queries = {pair: self._work(pair, partial(answer_queries, pair)) for pair in pairs}
        self._languages = language_list(pairs)

    def _work(self, pair: Pair, answer: Any) -> Work:
        """A request may cost about twice what the longest prose that is allowed does."""
        characters = max(self._most_characters, 5000)  # a low limit on characters is no reason to refuse alternatives
        steps = characters * pair.tokens_per_character * max(pair.beam, USUAL_BEAM)
        return Work(answer, steps, WEIGHTS_PER_CHARACTER * characters * max(1, pair.tokens_per_character**2))

    async def _answer(self, request: Request, work: Work, question: Any, weight: int) -> Any:
        """The work is dropped if the client hangs up, which is all that there is left to receive."""
        answer = self._lanes.submit(work, question, weight)
        hang_up = asyncio.ensure_future(request.receive())
        hang_up.add_done_callback(lambda _: answer.cancel())
        try:
            return await answer
        except asyncio.CancelledError:
            if hang_up.done():
                raise ClientDisconnect from None
            raise

    async def translate(self, request: Request) -> Response:
        query = await self._reader.texts(request, Query)
        pair = find_pair(self._pairs, query.source, query.target)
        answer = await self._answer(request, self._queries[pair], query, query.weight)
        if query.source.lower() == "auto":
            answer["detectedLanguage"] = query.shaped([{"language": pair.source, "confidence": 0}] * len(query.texts))
        return Json(answer)

    async def detect(self, request: Request) -> Response:
        await self._reader.texts(request, Texts)
        sources = dict.fromkeys(pair.source for pair in self._pairs)
        return Json([{"language": source, "confidence": 0} for source in sources])  # nothing is detected

    async def languages(self, _: Request) -> Response:
        return Json(self._languages)

    async def settings(self, _: Request) -> Response:
        pairs = [{"source": described(pair.source), "target": described(pair.target)} for pair in self._pairs]
        return Json(
            {
                "apiKeys": False,
                "keyRequired": False,
                "suggestions": False,
                "filesTranslation": False,
                "supportedFilesFormat": [],
                "charLimit": self._most_characters,
                "frontendTimeout": 100,
                "language": pairs[0],
                # The rest are our own additions.
                "pairs": pairs,
                "fileLimit": self._most_file_bytes,
            }
        )


async def _health(_: Request) -> Response:
    return Json({"status": "ok"})


async def _suggest(_: Request) -> Response:
    raise Unread(403, "This server takes no suggestions")


def _page_routes() -> Iterator[Route]:
    async def send(content: bytes, kind: str, _: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=kind)

    for file in (files(__package__) / "page").iterdir():
        if kind := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            yield Route("/" + file.name.removesuffix("index.html"), partial(send, file.read_bytes(), kind))


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            kind = EarlyRefusal if isinstance(error, Unread) else Json
            return kind({"error": error.detail}, error.status_code, error.headers)
        case ClientDisconnect():
            return Response(status_code=408)  # nobody is there to read it
        case Overloaded():
            return Json({"error": "Slow down: too much text is waiting"}, 429, {"Retry-After": "1"})
        case OverBudget():
            return Json({"error": f"Invalid request: {error}. Send less at a time, or ask for less about it"}, 413)
        case Seq2SeqError():
            return Json({"error": str(error)}, 400)
    return Json({"error": "Cannot translate the text; the server's log has the cause"}, 500)


def make_app(pairs: Sequence[Pair], most_characters: int, most_file_bytes: int) -> Starlette:
    service = _Service(pairs, most_characters, most_file_bytes)
    routes = [
        Route("/translate", service.translate, methods=["POST"]),
        Route("/translate_file", _suggest, methods=["POST"]),
        Route("/detect", service.detect, methods=["POST"]),
        Route("/suggest", _suggest, methods=["POST"]),
        Route("/languages", service.languages),
        Route("/frontend/settings", service.settings),
        Route("/health", _health),
        *_page_routes(),
    ]
    errors = (HTTPException, ClientDisconnect, Overloaded, Seq2SeqError, Exception)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(errors, _refuse))
