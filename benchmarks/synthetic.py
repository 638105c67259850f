"""Print labelled, worn books in fonts or scripts that the encoder never saw, and measure search in them.

    python -m benchmarks.synthetic DATA FOLDER

Needs the fonts and word lists that `training/run --fetch-only` gathers.
"""

import sys
import unicodedata
from pathlib import Path

import numpy as np
import regex
from PIL import Image

from benchmarks.gradients import compare_frames
from benchmarks.measuring import print_table, score
from wordspot.demo.typesetter import Typesetter

WORK = Path(__file__).parent.parent / ".training"
HELD_OUT_FONTS = {
    "hindi": ("hin", "Devanagari", ["karma-devanagari-400-normal", "Gargi"]),
    "malayalam": ("mal", "Malayalam", ["Suruma"]),
    "telugu": ("tel", "Telugu", ["suranna"]),
    "bangla": ("ben", "Bengali", ["LikhanNormal"]),
    "tamil": ("tam", "Tamil", ["MeeraInimai-Regular"]),
}
UNSEEN_SCRIPTS = {
    "tibetan": ("ཀཁགངཅཆཇཉཏཐདནཔཕབམཙཚཛཞཟའཡརལཤསཧཨ", ["ི", "ུ", "ེ", "ོ", "ྱ", "ྲ", "ྲི", "ྱེ", "་"], ["NotoSerifTibetan-Regular"]),
    "sinhala": ("කගචජටඩණතදනපබමයරලවසහළශෂධභ", [*"ාැිීුූෙේෝ"], ["NotoSerifSinhala-Regular", "NotoSansSinhala-Regular"]),
    "ethiopic": (
        "".join(chr(point) for point in range(0x1200, 0x1358) if point % 8 < 7 and unicodedata.name(chr(point), "")),
        [],
        ["NotoSerifEthiopic-Regular", "NotoSansEthiopic-Regular"],
    ),
}
_TYPES = 6000


def _lexicon(book: str, rng: np.random.Generator) -> list[str]:
    if book in UNSEEN_SCRIPTS:
        letters, signs, _ = UNSEEN_SCRIPTS[book]
        syllables = [letter + sign for letter in letters for sign in ["", "", "", *signs]]
        stems = ["".join(rng.choice(syllables, rng.integers(2, 4))) for _ in range(_TYPES // 10)]
        # Words that differ only in their endings are what makes real books hard.
        endings = ["", *rng.choice(syllables, 12)]
        return list(dict.fromkeys(rng.choice(stems) + rng.choice(endings) for _ in range(_TYPES)))
    language, script, _ = HELD_OUT_FONTS[book]
    well_formed = regex.compile(rf"(?=\p{{L}})[\p{{{script}}}&&[\p{{L}}\p{{M}}]]{{2,12}}", regex.V1)
    listed = (WORK / "words" / f"{language}.txt").read_text(errors="ignore").split()
    return list(rng.choice([word for word in listed if well_formed.fullmatch(word)], _TYPES, replace=False))


def print_book(book: str, folder: Path) -> None:
    rng = np.random.default_rng(0)
    lexicon = _lexicon(book, rng)
    odds = 1 / (np.arange(len(lexicon)) + 10)
    fonts = (HELD_OUT_FONTS | UNSEEN_SCRIPTS)[book][2]
    count = (20_000 if book in HELD_OUT_FONTS else 5_000) // len(fonts)
    rows = ["page\tx\ty\tw\th\ttext"]
    for font in fonts:
        (folder / "pages" / font).mkdir(parents=True, exist_ok=True)
        typesetter = Typesetter(
            next((WORK / "fonts").glob(f"*/{font}.*")).read_bytes(), width=1600, height=2300, pitch=1.9, wear=1
        )
        for number, page in enumerate(typesetter.print(rng.choice(lexicon, count, p=odds / odds.sum()).tolist()), 1):
            name = f"{font}/{number:04}.jpg"
            Image.fromarray(page.pixels).save(folder / "pages" / name)
            rows += ["\t".join(map(str, (name, *box, word))) for word, box in page.words]
    (folder / "truth.tsv").write_text("\n".join(rows) + "\n")


def main(data: Path, folder: Path) -> None:
    rows = []
    for book in HELD_OUT_FONTS | UNSEEN_SCRIPTS:
        if not (folder / book / "truth.tsv").exists():
            print_book(book, folder / book)
        kinds = ["example"] if book in UNSEEN_SCRIPTS else ["example", "typed"]
        found = score(data, folder / book, "--ask", ",".join(kinds))
        rows.append({"Book": book, "Words": found["words"]} | {kind.title(): found[kind]["mAP"] for kind in kinds})
        rows[-1] |= compare_frames(folder / book) if book in UNSEEN_SCRIPTS else {}
    print_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
