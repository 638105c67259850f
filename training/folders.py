"""Where training keeps what it fetches and makes."""

from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE.parent / ".training"
FONTS, WORDS, CORPORA = WORK / "fonts", WORK / "words", WORK / "corpora"
