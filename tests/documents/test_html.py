import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from tests.documents.support import parsed, saying, translated


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("A <b>b</b>\r\n  c &amp; d", "«A <b>b</b>\r\n  c &amp; d»"),
        ("<P CLASS=x>\n One<p>Two\n</div>", "<P CLASS=x>\n «One»<p>«Two»\n</div>"),
        ("<title>A <b></title><style>p {}</style>", "<title>«A &lt;b&gt;»</title><style>p {}</style>"),
        ("<script>if (a<b) say('<p>Hi')</script>Go", "<script>if (a<b) say('<p>Hi')</script>«Go»"),
        ("Run <code>rm <i>all</i></code> now", "«Run <code>rm <i>all</i></code> now»"),
        ("<pre>keep\n me</pre><textarea>and me</textarea><!-- and <b>me</b> -->", None),
        ('<li translate="no">Keep<li>Go', '<li translate="no">Keep<li>«Go»'),
        ('<a href="/notranslate-policy">Go</a>', '<a href="/notranslate-policy">«Go»</a>'),
        ("<p class='x notranslate' title=Keep>Keep<p>Go", "<p class='x notranslate' title=Keep>Keep<p>«Go»"),
        ("<div translate=no>Keep<p translate=yes>Go</div>", "<div translate=no>Keep<p translate=yes>«Go»</div>"),
        ("<p><b translate=no>Keep<p>Keep</b> Go", "<p><b translate=no>Keep<p>Keep</b> «Go»"),
        ("<svg><title/><text>Keep</text></svg> Go", "<svg><title/><text>Keep</text></svg> «Go»"),
        (
            "<noscript><p>Go</p></noscript><template>Go</template>",
            "<noscript><p>«Go»</p></noscript><template>«Go»</template>",
        ),
        ('See <img alt="A dog" src="a dog"> it', '«See <img alt="«A dog»" src="a dog"> it»'),
        ("<textarea placeholder='Go'>Keep</textarea>", "<textarea placeholder='«Go»'>Keep</textarea>"),
        ("<abbr title=Dog>1</abbr>", '<abbr title="«Dog»">1</abbr>'),
        ("<a href=a>Home</a> | <a href=b>Help</a>", "<a href=a>«Home»</a> | <a href=b>«Help»</a>"),
        ("Ann Lee<br>Main Street", "«Ann Lee»<br>«Main Street»"),
        ("It goes on and<br>on", "«It goes on and<br>on»"),
        ("{% if a > b %}Hi {{ a|x:'<' }}{% endif %}", "{% if a > b %}«Hi {{ a|x:'<' }}»{% endif %}"),
        (
            '<img alt="{% translate "Search" %}"><p>{% if n<max %}Go',
            '<img alt="{% translate "Search" %}"><p>{% if n<max %}«Go»',
        ),
        ("---\nlayout: a b\n---\nGo", "---\nlayout: a b\n---\n«Go»"),
        ("<?php if ($a->b): ?>Hi <?= $a->b ?>!<?php endif", "<?php if ($a->b): ?>«Hi <?= $a->b ?>!»<?php endif"),
        ("<% if a > b %>Hi <%= a & b %><% end %>", "<% if a > b %>«Hi <%= a & b %>»<% end %>"),
        ("<p><i class=material-icons>home</i><p>1<sup>st</sup>", None),
        (
            "<?xml version='1.0'?><title/><script src='a'/><p>A<b/><![CDATA[> b]]><img alt='C'/>",
            "<?xml version='1.0'?><title/><script src='a'/><p>«A»<b/><![CDATA[> b]]><img alt='«C»'/>",
        ),
        ("<html lang=en-GB xml:lang='EN'>Go", "<html lang=fr xml:lang='fr'>«Go»"),
        ("<html lang=de>Go", "<html lang=de>«Go»"),
        ("A <i lang=en>b</i> <i lang=de>c</i>", "«A <i lang=fr>b</i> <i lang=de>c</i>»"),
        ("<p lang=de>Bleib<p lang=en translate=no>Keep<pre lang=en>Keep</pre>", None),
        ("<p lang='{{ code }}'>Go", "<p lang='{{ code }}'>«Go»"),
        ("<meta http-equiv=Content-Language content=en>", "<meta http-equiv=Content-Language content=fr>"),
        ("<meta property=og:locale content=en_US>", "<meta property=og:locale content=fr_FR>"),
        ("<meta name=Description content='Go'>", "<meta name=Description content='«Go»'>"),
        ("<meta content='Go' property='og:title'>", "<meta content='«Go»' property='og:title'>"),
        ("<meta name=author content=Ann><meta name=robots content=none>", None),
        ("<input type=submit value='Go'>", "<input type=submit value='«Go»'>"),
        ("<input type=reset name=a value='Go'>", "<input type=reset name=a value='«Go»'>"),
        ("<input type=submit name=a value=Keep><input value=Keep><button value=Keep></button>", None),
        (
            '<option selected> A\r\n &amp; "b"<option value="">C<option>1',
            '<option selected value="A &amp; &quot;b&quot;"> «A\r\n &amp; "b"»<option value="">«C»<option>1',
        ),
        ("<option title=A>B", '<option title="«A»" value="B">«B»'),
        ("<option>Size {{ n }}<option>Size <?= $n ?><option translate=no>Keep", None),
        ("---\ntitle: Go\n---\n", '---\ntitle: "«Go»"\n---\n'),
        ('Go <a href="never closed', '«Go» <a href="never closed'),
    ],
)
def test_only_text_changes(page, expected):
    mark = "\ufeff"
    assert translated("html", mark + page) == mark + (expected or page)


@pytest.mark.parametrize(
    ("tag", "target", "expected"),
    [
        ("<html lang=en>", "ar", '<html lang=ar dir="rtl">'),
        ("<html dir=ltr lang=en>", "he", "<html dir=rtl lang=he>"),
        ("<html lang=en dir=auto>", "ar", "<html lang=ar dir=auto>"),
        ("<html lang=en>", "pt_br", "<html lang=pt-BR>"),
        ("<html lang=en>", None, "<html lang=en>"),
    ],
)
def test_the_page_declares_the_target_language(tag, target, expected):
    assert translated("html", tag, target=target) == expected


def test_a_translation_stays_text():
    written = translated("html", "<p title='A'>A</p>", saying("<i x='\"'>&amp;"))
    paragraph = html.fromstring(written)
    assert paragraph.text == paragraph.get("title") == "<i x='\"'>&amp;" and not len(paragraph)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (b"<meta charset=utf-8>", "é一".encode()),
        (b"<meta charset='latin1'>", b"\xe9&#19968;"),
        (b"", b"&#233;&#19968;"),
    ],
)
def test_the_page_keeps_its_encoding(head, expected):
    assert translated("html", head + b"<p>A", saying("é一")) == head + b"<p>" + expected


@pytest.mark.parametrize("unit", ["<div>", "<b>a", "<a ", "<!--", "{{", "{% ", "<%", " ", "<i title='a b'>a<br>"])
def test_endless_markup_is_read(unit):
    page = "<p>Go</p>" + unit * 20_000
    assert ["Go"] in parsed("html", page).texts


PARTS = ["a", " ", "\r\n", "<", ">", "&", "<p>", "</p>", "<b>", "</b>", "<code>", "</code>", "<table>", "<td>", "<br>"]
PARTS += ["<!--", "-->", "<title>", "</title>", "<svg>", "<i title=a>", "<a href='>'>", "</a>", "<select>"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PARTS)))
def test_any_page_keeps_its_tree(parts):
    import turbohtml

    def tags(page):
        return [element.tag for element in turbohtml.parse(page).iter_elements()]

    page = "é" + "".join(parts)
    assert translated("html", page, list) == page
    assert tags(translated("html", page)) == tags(page)
