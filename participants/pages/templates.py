"""Participants' pages are Jinja templates, which draw a step several times faster than Django's."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from django.conf import settings
from django.template import engines
from django.utils import translation
from jinja2 import ChainableUndefined, Environment
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from markupsafe import Markup

from items.templatetags.markup import inline_markup, prose


def environment(**options: Any) -> Environment:
    """As in Django's templates, what a page was not given is empty, and so is any part of it."""
    options |= {"undefined": ChainableUndefined, "keep_trailing_newline": True}
    made: Any = Environment(extensions=["jinja2.ext.i18n"], **options)
    made.install_gettext_callables(translation.gettext, translation.ngettext, newstyle=True)
    made.globals |= {"_": _own_text, "static": settings.STATIC_URL}
    kept = lru_cache(maxsize=2048)
    made.filters |= {"prose": kept(prose), "inline_markup": kept(inline_markup)}
    return made


def draw(name: str, context: dict[str, Any]) -> str:
    """One of the participants' templates, in the active language."""
    templates = _environment_in(translation.get_language())
    return str(templates.get_template(f"participants/{name}.html").render(context))


@cache
def _environment_in(language: str) -> Environment:
    """Each language compiles the templates for itself."""
    backend: Any = engines["jinja2"]
    own = backend.env.overlay(extensions=[_FixedTexts])
    # Each page copies its globals, which is slow from the usual ChainMap.
    own.make_globals = lambda more: {**own.globals, **(more or {})}
    return own


class _FixedTexts(Extension):  # type: ignore[misc]
    """Translates fixed texts as a template is compiled, so that they cost a page nothing."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if not token.test("name:_"):
                yield token
                continue
            _, text, _ = (stream.expect(kind) for kind in ("lparen", "string", "rparen"))
            yield Token(token.lineno, "string", translation.gettext(text.value))
            yield Token(token.lineno, "pipe", "|")
            yield Token(token.lineno, "name", "safe")


def _own_text(english: str) -> Markup:
    return Markup(translation.gettext(english))
