import re
import sys


def test_the_examples_of_the_manual_run(root, spark, tmp_path, monkeypatch):
    manual = (root / "docs" / "python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert len(blocks) == manual.count("```python") > 0
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    # The manual registers the stand-in, and other tests import the real module.
    monkeypatch.setitem(sys.modules, "kenlm", None)
    del sys.modules["kenlm"]
    names = {"spark": spark}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"example {number}", "exec"), names)
    assert names["scored"].columns == ["value", "perplexity"]
