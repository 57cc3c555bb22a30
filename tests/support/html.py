"""Read a page as its reader sees it."""

from html.parser import HTMLParser

_VOID = {"img", "input", "link", "meta"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []  # (tag, attributes)
        self._open = []
        self._texts = []  # (the IDs around it, text)
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in _VOID:
            self._open.append((tag, dict(attributes).get("id")))

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self._open.pop()[0] == tag, f"</{tag}> closes something else"

    def handle_data(self, text):
        if self._open and self._open[-1][0] != "style":
            self._texts.append(({None} | {name for _, name in self._open}, text))

    def text(self, element_id=None):
        """The words of the page, or of one element, with single spaces."""
        return " ".join(" ".join(text for around, text in self._texts if element_id in around).split())

    def attributes(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]
