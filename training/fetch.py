"""Fetch the corpora from GitHub, and the fonts and word lists from Debian and npm. Nothing is installed."""

import io
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from fontTools.ttLib import TTFont

from training.corpora import load_corpora
from training.folders import FONTS, HERE, WORDS, WORK

_WANTED_WEIGHTS = ("-400-", "-700-")


def fetch_corpora() -> None:
    for corpus in load_corpora():
        if not corpus.folder.exists():
            with tempfile.TemporaryDirectory(dir=WORK, delete=False) as folder:
                _run(folder, "git", "init", "--quiet")
                _run(folder, "git", "fetch", "--depth=1", f"https://github.com/{corpus.repository}", corpus.commit)
                _run(folder, "git", "checkout", "--quiet", corpus.commit)
            corpus.folder.parent.mkdir(exist_ok=True)
            Path(folder).rename(corpus.folder)


def fetch_fonts() -> None:
    if (WORK / "fetched").exists():
        return
    for program, package in (("apt-get", "apt"), ("npm", "npm"), ("dawg2wordlist", "tesseract-ocr")):
        if not shutil.which(program):
            raise SystemExit(f"fetching the fonts and word lists needs {program}: install Debian's {package}")
    FONTS.mkdir(parents=True, exist_ok=True)
    WORDS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        _run(folder, "apt-get", "download", *(HERE / "debian-packages.txt").read_text().split())
        for package in sorted(Path(folder).glob("*.deb")):
            with (
                subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as unpack,
                tarfile.open(fileobj=unpack.stdout, mode="r|") as archive,
            ):
                _keep(archive, package.name.split("_")[0], folder)
        _run(folder, "npm", "pack", "--silent", *(HERE / "npm-packages.txt").read_text().split())
        for package in sorted(Path(folder).glob("*.tgz")):
            with tarfile.open(package) as archive:
                _keep(archive, package.stem, folder)
    (WORK / "fetched").touch()


def _keep(archive: tarfile.TarFile, package: str, scratch: str) -> None:
    for member in archive:
        name = Path(member.name)
        web_font = name.suffix == ".woff" and any(weight in name.name for weight in _WANTED_WEIGHTS)
        if not member.isfile() or not (web_font or name.suffix in (".ttf", ".otf", ".traineddata")):
            continue
        content = archive.extractfile(member).read()  # type: ignore[union-attr]
        if name.suffix == ".traineddata":
            _list_words(name.stem, content, scratch)
            continue
        (FONTS / package).mkdir(exist_ok=True)
        if web_font:
            font = TTFont(io.BytesIO(content))
            font.flavor = None
            font.save(FONTS / package / f"{name.stem}.ttf")
        else:
            (FONTS / package / name.name).write_bytes(content)


def _list_words(language: str, model: bytes, scratch: str) -> None:
    """Tesseract's language files hold large lists of inflected words."""
    (Path(scratch) / "model").write_bytes(model)
    _run(scratch, "combine_tessdata", "-u", "model", f"{language}.")
    parts = (f"{language}.lstm-unicharset", f"{language}.lstm-word-dawg")
    _run(scratch, "dawg2wordlist", *parts, str(WORDS / f"{language}.txt"))


def _run(folder: str, *command: str) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
