"""Settings from the environment, and from wordspot.toml."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError, create_model
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from bovw.errors import BadCallError
from flows.settings import PATHS, Settings
from storage.locations import absolute, absolute_source

_Sources = Annotated[list[str] | None, NoDecode, BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v)]


class _Configuration(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WORDSPOT_", env_ignore_empty=True)

    sources: _Sources = None
    strict: bool | None = None
    detect: bool | None = None
    public: bool | None = None

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, _: type[BaseSettings], **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return sources["env_settings"], sources["init_settings"]


_TEXTS = {
    *(field.name for field in fields(Settings) if field.name != "retry_failed"),
    *("ingest_cron", "reindex_cron", "timezone", "prefect_port"),
    *("host", "port", "token", "base_url", "allow_origin", "shard_cluster", "replicas"),
} - _Configuration.model_fields.keys()
"""These stay text, so that argparse checks them as it does flags."""
_TEXT_FIELDS: dict[str, Any] = dict.fromkeys(_TEXTS, (str | None, None))
Configuration = create_model("Configuration", __base__=_Configuration, **_TEXT_FIELDS)


def read_configuration(file: Path | None) -> BaseSettings:
    try:
        return Configuration(**_from_file(file) if file else {})
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadCallError(
            f"the setting {problem['loc'][0]} is {problem['input']!r}, and must be true or false"
        ) from None


def _from_file(file: Path) -> dict[str, Any]:
    """Paths count from the file's own folder."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadCallError(f"can't read {file}: {getattr(error, 'strerror', error)}") from error
    found: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in Configuration.model_fields:
            known = ", ".join(sorted(Configuration.model_fields))
            raise BadCallError(f"{file}: there is no setting {key!r}; there are: {known}")
        if name == "sources":
            listed = value if isinstance(value, list) else [value]
            found[name] = [absolute_source(str(source), file.parent) for source in listed]
        else:
            found[name] = absolute(str(value), file.parent) if name in PATHS else str(value)
    return found
