import random
from collections import Counter, defaultdict

import pytest

pytest.register_assert_rewrite("faults.rig")

from faults.rig import FULL, SEED, Stock  # noqa: E402


@pytest.fixture
def dice(request):
    """Seeded by the test's name, so that one case can be run again alone."""
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    return Stock(tmp_path_factory.mktemp("stock"))


def pytest_terminal_summary(terminalreporter):
    """Each case is one fault, so the outcomes are the counts."""
    if not FULL:
        return
    outcomes, figures = defaultdict(Counter), defaultdict(list)
    for outcome in ("passed", "failed", "error", "skipped"):
        for report in terminalreporter.stats.get(outcome, ()):
            file, _, name = report.nodeid.partition("::")
            if "faults/" in file:
                outcomes[f"{file.rpartition('test_')[2][:-3]}: {name.partition('[')[0][5:]}"][outcome] += 1
                for key, figure in getattr(report, "user_properties", ()):
                    figures[key].append(figure)
    terminalreporter.section(f"faults, seed {SEED}")
    terminalreporter.line("tried  survived  skipped")
    for name, count in [*sorted(outcomes.items()), ("in all", sum(outcomes.values(), Counter()))]:
        tried = count.total() - count["skipped"]
        terminalreporter.line(
            f"{tried:5}  {count['passed']:8}  {count['skipped']:7}  {name.replace('_', ' ')}"
        )
    for key, found in sorted(figures.items()):
        shown = dict(Counter(found)) if isinstance(found[0], str) else f"{max(found):g}"
        terminalreporter.line(f"{key}: {shown}")
