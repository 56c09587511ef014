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
        ("---\nlayout: a b\n---\nGo", "---\nlayout: a b\n---\n«Go»"),
        ("<?php if ($a->b): ?>Hi <?= $a->b ?>!<?php endif", "<?php if ($a->b): ?>«Hi <?= $a->b ?>!»<?php endif"),
        ("<% if a > b %>Hi <%= a & b %><% end %>", "<% if a > b %>«Hi <%= a & b %>»<% end %>"),
        ("<p><i class=material-icons>home</i><p>1<sup>st</sup>", None),
        (
            "<?xml version='1.0'?><title/><script src='a'/><p>A<b/><![CDATA[> b]]><img alt='C'/>",
            "<?xml version='1.0'?><title/><script src='a'/><p>«A»<b/><![CDATA[> b]]><img alt='«C»'/>",
        ),
        ('Go <a href="never closed', '«Go» <a href="never closed'),
    ],
)
def test_only_text_changes(page, expected):
    mark = "\ufeff"
    assert translated("html", mark + page) == mark + (expected or page)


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
