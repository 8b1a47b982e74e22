import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from reader import Reader


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder that holds diamonds/train.csv and diamonds/test.csv")


@pytest.fixture
def open_page(tmp_path_factory):
    """Gives a page's Reader. Its servers end with the test."""
    assert os.environ.get("KNN_TEST_NAMESPACE"), "run this through ./run test-docs: the pages use the default ports"
    with ExitStack() as stack:
        yield lambda page: stack.enter_context(Reader(page, tmp_path_factory.mktemp(Path(page).stem)))
