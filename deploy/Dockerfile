# Build from the repository's root: docker build -f deploy/Dockerfile -t wordspot .
FROM python:3.14-slim-trixie AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY bovw bovw
COPY storage storage
COPY flows flows
COPY wordspot wordspot
RUN UV_PROJECT_ENVIRONMENT=/opt/wordspot uv sync --locked --no-dev --no-editable --compile-bytecode

FROM python:3.14-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends djvulibre-bin libopenjp2-7 fonts-noto-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 wordspot \
    && install --directory --owner wordspot /home/wordspot/.prefect
COPY --from=build /opt/wordspot /opt/wordspot
ENV PATH=/opt/wordspot/bin:$PATH \
    PYTHONSAFEPATH=1 \
    NUMBA_CACHE_DIR=/home/wordspot/.cache/numba \
    PREFECT_UI_STATIC_DIRECTORY=/home/wordspot/.cache/prefect-ui \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 10001
WORKDIR /home/wordspot
CMD ["wordspot", "--help"]
