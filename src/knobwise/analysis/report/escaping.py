"""Keep a user's text as text in each format. (For HTML, Jinja's autoescaping follows `visible`.)"""

import re

# Controls, line separators, direction overrides, surrogates and noncharacters. The joiners that
# Persian, the Indic scripts and emoji need are left alone.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# Inline markup; what a renderer turns into a link or an emoji; what starts a list.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.|^[-+](?= )")
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)] )")
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # After a row's end, a bare [ or * would be read as an option of the line break.
    | {char: "{" + char + "}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)


def visible(text: str) -> str:
    r"""Spell out the characters that would steer a terminal or reorder a line, as in `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spreadsheet(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    text = visible(text)
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula else text


def markdown(text: str) -> str:
    """Escape for CommonMark and GitHub's extensions, in a paragraph or a table's cell."""
    text = _MARKDOWN.sub(r"\\\g<0>", visible(text).strip())
    return _NUMBERED_ITEM.sub(r"\1\\\2", text)


def latex(text: str) -> str:
    """Escape for LaTeX's text mode."""
    return re.sub(r"-(?=-)", "-{}", visible(text).translate(_LATEX))
