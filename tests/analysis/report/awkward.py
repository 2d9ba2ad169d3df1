"""A study in which every name is one that some format would read as something else."""

from tests.analysis.simulate import lose, simulate

NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "=1+1",
    "@SUM(A1)",
    "a_b & 5%",
    "$x$",
    r"$\bad{$",
    "_hidden_",
    "[red]",
    "[/red]",
    "[link](http://localhost/)",
    "a|b",
    "*bold* `code` ~~gone~~ #1 ^",
    "{{ 7 * 7 }}",
    ":smile:",
]
SCRIPTS = ["好评", "отрицательный", "إيجابي", "सकारात्मक", "👍"]
CONTROL = "red\x1b[31m\x00\r\nline\u202e"
CONTROL_SHOWN = r"red\x1b[31m\x00\r\nline\u202e"
STUDY = "</title><b>study_1 & $x$ [red]"
FACTOR = "</svg>_f|$y$"
DATA = ("=cmd|<i>data</i>", "_data $z$")
CAUSE = "ValueError: <b>bad</b> [/red] $ 5% \x1b[2J"


def awkward(names=(*NAMES, *SCRIPTS, CONTROL), data=DATA):
    """The first level is much better and the second much worse, so both reach the answer."""
    gains = dict.fromkeys(names, 0.0) | {names[0]: 12.0, names[1]: -15.0}
    record = simulate(
        {FACTOR: gains, "shift": {"-1": -8.0, "-1+1": 0.0}},
        name=STUDY,
        data=data,
        across={"<k>": ["<v>&"]},
        classes=names,
        examples=600,
        folds=2,
        epochs=3,
    )
    return lose(record, FACTOR, names[2], replicates=[0], folds=[1], cause=CAUSE)
