"""The HTML report, in Chromium."""

import matplotlib
import pytest

from knobwise.analysis.report import Report
from tests.analysis.report import awkward
from tests.analysis.simulate import config_of, lose, simulate

PHONE = {"width": 360, "height": 740}

# Each text of each plot: how large it is on the screen, and whether it is cut off or covered.
PLOT_TEXTS = """() => [...document.querySelectorAll("svg.plot")].flatMap(plot => {
    const texts = [...plot.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    return texts.map((text, i) => ({
        text: text.textContent,
        size: parseFloat(getComputedStyle(text).fontSize) * plot.getScreenCTM().a,
        cut: boxes[i].left < 0 || boxes[i].right > innerWidth,
        covered: boxes.some((other, j) => j != i
            && Math.min(other.right, boxes[i].right) - Math.max(other.left, boxes[i].left) > 2
            && Math.min(other.bottom, boxes[i].bottom) - Math.max(other.top, boxes[i].top) > 2),
    }));
})"""


@pytest.fixture
def show(page, tmp_path):
    """Open a report from a file, all unfolded, and check that it asks for nothing else."""
    file = tmp_path / "report.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def show(report):
        file.write_text(report.to_html(), encoding="utf-8")
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert requests == [file.as_uri()]
        assert complaints == []

    return show


def assert_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    texts = page.evaluate(PLOT_TEXTS)
    assert min(text["size"] for text in texts) >= 10
    assert [text["text"] for text in texts if text["cut"] or text["covered"]] == []


def test_a_study_opens_with_its_answer_and_has_every_part(page, show):
    report = Report("demo", [simulate()])
    show(report)
    assert page.locator("#answer li").all_inner_texts() == report.answer
    assert page.locator("#answer").bounding_box()["y"] < 200
    ranked = [factor.factor for factor in report.findings[0].factors]
    assert page.locator(".ranks .name b").all_inner_texts() == ranked
    plots = {"Change from": 3, "Density": 1, "against time": 1, "against size": 1, "each epoch": 2}
    for plot, times in plots.items():
        assert page.get_by_role("img", name=plot).count() == times
    accuracies = page.get_by_role("img", name="validation_accuracy in each epoch")
    assert accuracies.locator("path[style*=dasharray]").count() == 5  # training, beside it
    baseline = report.findings[0].panels[0].baseline.summary
    per_million = f"{baseline.mean / (baseline.parameters / 1e6):.2f}"
    assert per_million in page.locator(".all tbody tr").first.inner_text()
    assert per_million in report.to_markdown()
    assert page.locator(".noise .stack").count() == 8
    assert page.locator("#reproduce pre").inner_text() == "knobwise run simulated.yaml"
    assert page.locator("#unfinished").count() == 0

    panel = report.findings[0].panels[0]
    row = next(row for row in panel.rows if row.label == "regions=7")
    cells = page.locator(".levels tr", has_text="better").locator("th, td").all_inner_texts()
    assert cells[:3] == [
        "7",
        f"{row.summary.mean:.2f} ({row.summary.min:.2f}, {row.summary.max:.2f})",
        f"{row.comparison.difference:+.2f}",
    ]
    counts = panel.baseline.summary.confusion.matrix()
    shares = (100 * counts / counts.sum(axis=1, keepdims=True)).round().ravel().tolist()
    shown = page.locator(".confusion").first.locator("tbody td").all_inner_texts()
    assert [int(share) for share in shown] == shares

    assert_fits_a_phone(page)
    for verdict in page.locator(".levels .tag").all():
        box = verdict.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]


def test_marks_stand_where_their_figures_say(page, show):
    record = simulate({"maps": {"400": 6, "10": -9}})
    config_of(record, "baseline").settings["maps"] = 100
    report = Report("s", [record])
    show(report)
    factor = report.findings[0].factors[0]

    def centres(marks, start, size):
        return [box[start] + box[size] / 2 for box in (m.bounding_box() for m in marks.all())]

    zero = centres(page.locator(".track .zero"), "x", "width")[0]
    best, worst = (x - zero for x in centres(page.locator(".track .dot"), "x", "width"))
    assert best > 0
    assert best / worst == pytest.approx(factor.best.gain / factor.worst.gain, abs=0.01)

    plot = page.get_by_role("img", name="Change from")
    assert plot.locator("text").all_text_contents()[:3] == ["10", "100", "400"]
    worst, best, zero = centres(plot.locator("g[clip-path] use"), "y", "height")
    assert best < zero
    ratio = (best - zero) / (worst - zero)
    assert ratio == pytest.approx(factor.best.gain / factor.worst.gain, abs=0.01)


def test_data_sets_are_told_apart_without_colour(page, show):
    factors = {"pooling": {"max": None, "local-average:30": -9, "local-max:3": 0, "k-max:5": 0}}
    data = ["mr", "sst-1", "sst-2", "subj", "trec", "cr", "mpqa"]
    show(Report("s", [simulate(factors, data=data, examples=600, folds=2, epochs=0)]))
    legend = page.locator(".factors .legend li")
    assert legend.all_inner_texts() == data
    assert len({mark.get_attribute("points") for mark in legend.locator("polygon").all()}) == 7
    tinted = page.locator(".paper td.worse").all_inner_texts()
    assert tinted
    assert all(text.endswith("worse") for text in tinted)
    assert_fits_a_phone(page)


def test_an_unfinished_study_of_forty_classes(page, show):
    record = simulate(classes=[f"a long name for class {number}" for number in range(40)], epochs=0)
    record = lose(record, "maps", "10", replicates=[1], folds=[3], cause="MemoryError")
    show(Report("s", [lose(record, "regions", "1")]))
    assert "1 failed and 15 are missing" in page.locator("#answer li").first.inner_text()
    gaps = page.locator("#unfinished").inner_text()
    assert "maps=10 on reviews, replicate 2 fold 4" in gaps
    assert "Traceback (most recent call last):\n" in gaps
    assert "regions=1\t0 of 15" in gaps
    assert "only 2 of 3 replicates" in page.locator(".levels").first.inner_text()
    assert page.locator(".confusion").first.locator("tbody td").count() == 40 * 40
    assert_fits_a_phone(page)


@pytest.mark.filterwarnings("error")
def test_names_stay_text(page, show):
    with matplotlib.rc_context({"text.usetex": True}):
        show(Report(awkward.STUDY, [awkward.awkward()]))
    assert page.title().startswith(awkward.STUDY)
    assert page.locator("script, img, a:not([href='#unfinished'])").count() == 0
    names = {*awkward.NAMES, *awkward.SCRIPTS, awkward.CONTROL_SHOWN}
    assert names <= set(page.locator(".paper th").all_text_contents())
    assert names <= set(page.locator(".confusion th").all_text_contents())
    plotted = set(page.locator(".factors svg text").all_text_contents())
    assert {name for name in names if len(name) < 20} <= plotted
    assert page.locator(".legend").first.locator("li").all_inner_texts() == list(awkward.DATA)
    assert r"<b>bad</b> [/red] $ 5% \x1b[2J" in page.locator("#unfinished pre").inner_text()
    assert_fits_a_phone(page)


def test_a_large_suite_folds_its_members_and_draws_each_baseline_once(page):
    shape = {"data": ["a", "b", "c"], "across": {"static": ["no", "yes"]}, "examples": 100}
    members = [simulate({"maps": {n: 0}}, name=n, folds=2, epochs=0, **shape) for n in "xyz"]
    page.set_content(Report("suite", members).to_html())
    assert page.locator("svg.plot[aria-label^=Density]").count() == 6
    last = page.locator(".member").last
    assert not last.locator(".paper").first.is_visible()
    last.locator("summary").first.click()
    assert last.locator(".paper").first.is_visible()
    assert last.locator(".all").count() == 6
