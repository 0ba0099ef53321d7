import csv
import io
import sys
import warnings
from types import SimpleNamespace

import pytest

from boxwood.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["boxwood", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings(action="always"):
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err, rows=list(csv.DictReader(io.StringIO(out))))

    return run
