import shutil
import subprocess
import sys

from tests.support import ROOT

PROGRAM = "import numpy; from bovw.search.alignment import _narrowness; print(_narrowness(numpy.array([9])))"


def test_a_change_in_another_file_reaches_a_loop_that_was_compiled_before(tmp_path):
    shutil.copytree(ROOT / "bovw", tmp_path / "bovw", ignore=shutil.ignore_patterns("__pycache__"))

    def result():
        return float(
            subprocess.check_output([sys.executable, "-c", PROGRAM], env={"PYTHONPATH": str(tmp_path)}, cwd=tmp_path)
        )

    before, posteriors = result(), tmp_path / "bovw/recognition/posteriors.py"
    assert list(tmp_path.rglob("*_narrowness*.nbc"))
    posteriors.write_text(posteriors.read_text().replace("COST_STEP = 0.2", "COST_STEP = 0.25"))
    assert result() > before
