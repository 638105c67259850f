"""The demo's books: sentences put together at random from a few words, in four scripts."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import fontpkg
from PIL import Image

from wordspot.demo.typesetter import Typesetter

_PAGES = 3


@dataclass(frozen=True)
class DemoBook:
    font: str
    style: str
    query: str
    slots: tuple[str, ...]
    """A sentence takes one choice from each. Choices are parted by commas."""

    def words(self, seed: int) -> Iterator[str]:
        rng = random.Random(seed)
        while True:
            yield from " ".join(rng.choice(slot.split(",")) for slot in self.slots).split()

    @property
    def typesetter(self) -> Typesetter:
        return Typesetter(fontpkg.path(self.font, style=self.style).read_bytes(), width=1000, height=1300, wear=1)


_ENGLISH = (
    "At dawn,In winter,Before the harvest,Years later,That evening,After the flood",
    "the governor,a merchant,the old ferryman,our captain,the government,a young scribe,the pilgrims",
    "crossed,described,measured,remembered,painted,reached,praised",
    "the river,the great library,a ruined temple,the northern mountain,the harbour,a walled garden",
    "with care.,in silence.,once more.,by lamplight.,without delay.",
)
BOOKS = {
    "english-voyage": DemoBook("EB Garamond", "normal", "library", _ENGLISH),
    "english-letters": DemoBook("EB Garamond", "italic", "govern*", _ENGLISH),
    "sanskrit-tales": DemoBook("Noto Sans Devanagari", "normal", "क्षत्रियः", (
        "प्रातः,अद्य,सायं,पुनः,तदा,प्रतिदिनं",
        "राजा,क्षत्रियः,बालकः,आचार्यः,शिष्यः,कृषकः,मुनिः",
        "नगरं,पर्वतं,समुद्रं,ग्रामं,मन्दिरं,विद्यालयं,उद्यानं",
        "गच्छति,पश्यति,स्मरति,वर्णयति,रक्षति",
    )),
    "telugu-stories": DemoBook("Noto Sans Telugu", "normal", "పుస్తకం", (
        "ఉదయం,నిన్న,సాయంత్రం,మళ్ళీ,అప్పుడు",
        "రాజు,గురువు,రైతు,విద్యార్థి,మిత్రుడు,కవి",
        "ఒక,మంచి,పాత,కొత్త,పెద్ద",
        "పుస్తకం,ఉత్తరం,చిత్రం,దీపం,పద్యం",
        "చూశాడు,తెచ్చాడు,ఇచ్చాడు,అడిగాడు",
    )),
    "arabic-travels": DemoBook("Amiri", "normal", "المدينة", (
        "دخل,وصف,زار,رأى,غادر,تذكر",
        "التاجر,الملك,الشاعر,المسافر,الكاتب,الطبيب",
        "المدينة,المكتبة,السوق,القلعة,الحديقة,الجزيرة",
        "في الصباح,بعد الحصاد,مع أصحابه,قبل الغروب,في الشتاء",
    )),
}  # fmt: skip


def print_books(folder: Path) -> None:
    """Write the books' pages, unless they are there, and beside the folder tables of their words and titles."""
    labels = folder.with_name("labels.tsv")
    if labels.exists() and folder.exists():
        return
    rows = ["page\tx\ty\tw\th\ttext"]
    for seed, (name, book) in enumerate(BOOKS.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, page in enumerate(islice(book.typesetter.print(book.words(seed), seed), _PAGES), 1):
            Image.fromarray(page.pixels).save(folder / name / f"{number}.jpg")
            rows += ["\t".join(map(str, (f"{name}/{number}.jpg", *box, word))) for word, box in page.words]
    described = (f"{name},{name.replace('-', ' ').title()},{name.partition('-')[0].title()}" for name in BOOKS)
    folder.with_name("metadata.csv").write_text("\n".join(["book,title,language", *described]) + "\n", encoding="utf-8")
    labels.write_text("\n".join(rows) + "\n", encoding="utf-8")
