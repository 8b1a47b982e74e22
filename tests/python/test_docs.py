import re

from harness import ROOT


def test_the_manuals_examples_run_in_order(client, address, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    program = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL))
    exec(program.replace("127.0.0.1:7560", address), names := {})
    assert (names["votes"].labels == names["test"]["species"]).mean() > 0.9
    assert "n_neighbors" in capsys.readouterr().out
    names.clear()  # The estimator deletes its collection while the server is still there.
