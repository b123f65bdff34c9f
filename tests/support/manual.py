"""The manual's text, for the tests that hold it to the product. A place is written as a link is: `formats.md#csv`."""
import re

from support.product import ROOT

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def anchor_of(title):
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")


def text_of(place):
    """A page, or the text from one of its headings to the next heading of any level."""
    page, _, anchor = place.partition("#")
    text = (ROOT / "doc" / page).read_text()
    if not anchor:
        return text
    unfenced = FENCE.sub(lambda block: " " * len(block[0]), text)  # A comment in a listing is no heading.
    (found,) = [section for section in re.finditer(r"^#+ (.*)\n(?:(?!#+ ).*\n)*", unfenced, re.M)
                if anchor_of(section[1]) == anchor]
    return text[found.start():found.end()]


def listings(place, language):
    """The fenced blocks of one language."""
    return [text for kind, text in FENCE.findall(text_of(place)) if kind == language]


def names_in(place):
    """The words that are set as code."""
    return set(re.findall(r"`(\w+)`", FENCE.sub("", text_of(place))))
