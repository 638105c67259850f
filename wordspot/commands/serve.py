"""Serve the reading room, the search API and IIIF."""

import argparse

from flows.settings import Settings
from wordspot.commands.options import add_index, add_tls, flow_options, positive


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs --token or --public (default: %(default)s)"
    )
    parser.add_argument("--port", type=int, default=8000, help="(default: %(default)s; 0 picks a free one)")
    parser.add_argument("--token", help="a secret that readers must give; safer in WORDSPOT_TOKEN")
    parser.add_argument("--public", action="store_true", help="let anyone in, and any site's IIIF viewer")
    parser.add_argument("--base-url", metavar="URL", help="the address that readers use, behind a reverse proxy")
    parser.add_argument("--allow-origin", metavar="URL", help="a site whose IIIF viewer may use a private server")
    # Not `cluster`, so that the setting for ingest doesn't also move the shards.
    parser.add_argument("--cluster", dest="shard_cluster", metavar="ADDRESS", help="keep the shards on Dask workers")
    parser.add_argument("--replicas", type=positive, default=1, metavar="N", help="workers for each shard (default: 1)")
    add_tls(parser)


def run(options: argparse.Namespace) -> int:
    from wordspot.server.authentication import Authentication
    from wordspot.server.run import serve

    authentication = Authentication(options.token, options.public, options.base_url, options.allow_origin)
    cluster = options.shard_cluster and Settings(options.index, cluster=options.shard_cluster, **flow_options(options))
    serve(options.index, options.host, options.port, authentication, None, cluster, options.replicas)
    return 0
