"""Turns a page into text, in a child process: a page decides how long its parsing takes."""

from itertools import islice

from rota_services.errors import Invalid
from rota_services.files.reader_process import Readers, Unreadable, decoded, serve

SECONDS = 20
_MOST_MEMORY = 2**30
_HTML = ("text/html", "application/xhtml+xml")
_OWN_LINKS = """
    //a[starts-with(@href, 'http') and not(contains(@href, '#'))]
    [not(ancestor::nav or ancestor::header or ancestor::footer or ancestor::aside)]
"""
_MOST_LINKS = 60
_readers = Readers(__name__, seconds=SECONDS, at_once=4)


def is_text(media_type: str) -> bool:
    textual = media_type.startswith("text/") and media_type != "text/csv"
    return textual or media_type.endswith(("/json", "+json", "/xml", "+xml", "/javascript", "yaml"))


def readable(data: bytes, url: str, media_type: str, charset: str | None) -> str:
    try:
        return _readers.read(data, url, media_type, charset).decode()
    except Unreadable as why:
        raise Invalid(f"It cannot be read as text: {why}.") from None


def _main_text(html: str | bytes, url: str) -> str:
    import trafilatura

    tree = trafilatura.load_html(html)
    if tree is None:
        return ""
    # trafilatura itself resolves links against the site's root, not against the page.
    tree.make_links_absolute(url, handle_failures="discard")
    about = trafilatura.extract_metadata(tree, url, extensive=False)
    title = tree.findtext("head/title") or about.title or ""
    links = {a.get("href"): " ".join(a.text_content().split()) for a in tree.xpath(_OWN_LINKS)}
    text = trafilatura.extract(
        tree, url, output_format="markdown", include_links=True, favor_recall=True
    )
    facts = {"Title": " ".join(title.split()), "Date": about.date}
    heading = "".join(f"{name}: {value}\n" for name, value in facts.items() if value)
    if not text:
        return ""
    # It takes a list of links for clutter, even where the page is an index.
    lost = (f"- [{words[:100]}]({to})" for to, words in links.items() if words and to not in text)
    listed = "\n".join(islice(lost, _MOST_LINKS))
    return f"{heading}\n{text}".lstrip() + (listed and f"\n\nOther links:\n{listed}")


def _read(data: bytes, url: str, media_type: str, charset: str | None) -> bytes:
    try:
        b" ".decode(charset or "utf-8", "replace")
    except LookupError:  # Such as utf8mb4. Browsers, too, go on as if none had been named.
        charset = None
    if media_type in _HTML:  # With no charset in its header, the page itself may name one.
        text = _main_text(data.decode(charset, "replace") if charset else data, url)
    else:
        text = decoded(data, charset)
    return text.encode(errors="replace")


if __name__ == "__main__":
    serve(_read, _MOST_MEMORY)
