"""The routes."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from seq2seq.documents.formats import SUFFIXES
from seq2seq.errors import Seq2SeqError, TooLarge
from seq2seq.serving.answers import answer_queries
from seq2seq.serving.downloads import KEPT_SECONDS, Downloads
from seq2seq.serving.forms import Limits, Query, Texts, Upload
from seq2seq.serving.lanes import PAGE, Lanes, Overloaded, Work
from seq2seq.serving.messages import EarlyRefusal, Json, Reader, Unread
from seq2seq.serving.pairs import LanguagePair, described, find_pair, language_list
from seq2seq.serving.uploads import check_format, translate_files

USUAL_BEAM = 5
LONGEST_CODE = 40  # characters. Language codes are cached and quoted in errors, so longer ones are cut
WEIGHTS_PER_CHARACTER = 26  # prose has about 16 attention weights for each character
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}  # Windows guesses them wrongly
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class _Service:
    def __init__(self, pairs: Sequence[LanguagePair], limits: Limits) -> None:
        self._pairs, self._limits = pairs, limits
        device = pairs[0].translator.device
        self._lanes = Lanes(device.threads, device.batching.workers, limits.characters)
        self._reader = Reader(limits)
        self._downloads = Downloads()
        self._queries = {pair: self._work(pair, partial(answer_queries, pair)) for pair in pairs}
        self._files = {pair: self._work(pair, partial(translate_files, pair, limits)) for pair in pairs}
        self._find_pair = lru_cache(partial(find_pair, pairs))
        self._languages = language_list(pairs)

    def _pair_for(self, form: Query | Upload) -> LanguagePair:
        return self._find_pair(form.source[:LONGEST_CODE], form.target[:LONGEST_CODE])

    def _work(self, pair: LanguagePair, answer: Callable[[list[Any]], list[Any]]) -> Work:
        """A request may cost somewhat more than the longest prose that is allowed."""
        characters = max(self._limits.characters, 5000)  # a low limit on characters is no reason to refuse alternatives
        steps = characters * pair.tokens_per_character * max(pair.beam, USUAL_BEAM)
        return Work(answer, steps, WEIGHTS_PER_CHARACTER * characters * max(1, pair.tokens_per_character**2))

    async def _answer(self, request: Request, work: Work, question: Any, weight: int) -> Any:
        """The work is dropped if the client hangs up."""
        answer, closed = self._lanes.submit(work, question, weight), request.scope["state"]["closed"]

        def drop(_: object) -> None:
            answer.cancel()

        closed.add_done_callback(drop)
        try:
            return await answer
        except asyncio.CancelledError:
            if closed.done():
                raise ClientDisconnect from None
            raise
        finally:
            closed.remove_done_callback(drop)

    async def translate(self, request: Request) -> Response:
        query = await self._reader.texts(request, Query)
        pair = self._pair_for(query)
        answer = await self._answer(request, self._queries[pair], query, query.weight)
        if query.source.lower() == "auto":
            answer["detectedLanguage"] = query.shaped([{"language": pair.source, "confidence": 0}] * len(query.texts))
        return Json(answer)

    async def translate_file(self, request: Request) -> Response:
        upload = await self._reader.upload(request)
        pair = self._pair_for(upload)
        check_format(upload.file.name)
        # A small file may unpack into much, so each takes the lane for documents.
        weight = max(self._limits.characters, PAGE + 1)
        file, summary = await self._answer(request, self._files[pair], upload.file, weight)
        address = request.url_for("download_file", key=self._downloads.keep(file.name, file.content))
        if request.headers.get("x-forwarded-proto") == "https":
            address = address.replace(scheme="https")
        return Json({"translatedFileUrl": str(address), "keptSeconds": KEPT_SECONDS, "doubtful": summary.doubtful})

    async def download_file(self, request: Request) -> Response:
        return self._downloads.response(request.path_params["key"])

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
                "filesTranslation": True,
                "supportedFilesFormat": list(SUFFIXES),
                "charLimit": self._limits.characters,
                "frontendTimeout": 100,
                "language": pairs[0],
                # The rest are our own additions.
                "pairs": pairs,
                "fileLimit": self._limits.file_bytes,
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
        case TooLarge():
            return Json({"error": f"Invalid request: {error}. Send less at a time"}, 413)
        case Seq2SeqError():
            return Json({"error": str(error)}, 400)
    return Json({"error": "Cannot translate the text; the server's log has the cause"}, 500)


def make_app(pairs: Sequence[LanguagePair], limits: Limits) -> Starlette:
    service = _Service(pairs, limits)
    routes = [
        Route("/translate", service.translate, methods=["POST"]),
        Route("/translate_file", service.translate_file, methods=["POST"]),
        Route("/download_file/{key}", service.download_file),
        Route("/detect", service.detect, methods=["POST"]),
        Route("/suggest", _suggest, methods=["POST"]),
        Route("/languages", service.languages),
        Route("/frontend/settings", service.settings),
        Route("/health", _health),
        *_page_routes(),
    ]
    errors = (HTTPException, ClientDisconnect, Overloaded, Seq2SeqError, Exception)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(errors, _refuse))
