import json

from hypothesis import given
from hypothesis import strategies as st

from palace_core import PalaceError


def test_a_notebook_keeps_cells_and_short_outputs_but_no_blobs(read):
    blob = "iVBORw0K" * 100
    outputs = [
        {"output_type": "stream", "text": ["mean ", "4.2\n"]},
        {"data": {"image/png": blob, "text/plain": "<Figure size 640x480 with 1 Axes>"}},
        {"ename": "KeyError", "evalue": "'tide'", "traceback": ["\x1b[31m"]},
        {"text": "row 1\n" * 5000},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", f"![](data:image/png;base64,{blob})\n", "## Plot"]},
        {"cell_type": "code", "source": "# no heading\nplot()", "outputs": outputs},
    ]
    document, *skips = read("a.ipynb", json.dumps({"cells": cells}))
    assert "plot()\n\nmean 4.2\n\nKeyError: 'tide'" in document.text
    assert "iVBOR" not in document.text and len(document.text) < 2500
    assert [section.heading for section in document.sections] == ["Tides", "Tides > Plot", "Tides > Plot"]
    assert [skip.count for skip in skips] == [2, 1]


KEYS = st.sampled_from(["cells", "source", "outputs", "data", "text", "ename", "worksheets", "attachments"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3),
    max_leaves=9,
)


@given(st.lists(JSON, max_size=3))
def test_a_malformed_notebook_gives_a_result_or_a_clear_refusal(read, cells):
    try:
        assert read("a.ipynb", json.dumps({"cells": cells}))
    except PalaceError as error:
        assert "not a readable notebook" in str(error)
