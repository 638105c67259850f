"""The encoder that ships with wordspot, and the copy that each index carries."""

import hashlib
from contextlib import suppress
from importlib.resources import files

from bovw.errors import BadIndexError
from bovw.method import DEFAULT_METHOD, METHODS
from storage.index.store import Store


def shipped_encoder(method: str = DEFAULT_METHOD) -> bytes:
    """A method that needs none has an empty one."""
    return files("storage").joinpath("encoder.onnx").read_bytes() if METHODS[method].uses_encoder else b""


def encoder_hash(model_file: bytes) -> str:
    return hashlib.sha256(model_file).hexdigest()


def keep_encoder(store: Store, model_file: bytes) -> str:
    digest = encoder_hash(model_file)
    store.write(f"encoders/{digest}.onnx", model_file)
    return digest


def read_encoder(store: Store, digest: str) -> bytes:
    name = f"encoders/{digest}.onnx"
    with suppress(FileNotFoundError):
        if encoder_hash(model_file := store.read(name)) == digest:
            return model_file
    raise BadIndexError(
        f"the index is damaged: {name} is missing or not whole; `wordspot verify` says how to repair it"
    )
