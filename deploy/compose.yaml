# A whole library on one machine. Only the query server is published. See docs/deployment.md.
name: wordspot

x-wordspot: &wordspot
  image: wordspot
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  volumes:
    - ${SCANS:?set SCANS to the folder of scans}:/scans:ro
  environment: &environment
    WORDSPOT_INDEX: s3://library/index
    AWS_ENDPOINT_URL: http://store:9000
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: wordspot
    AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?set STORE_PASSWORD to a secret of 8 characters or more}

services:
  store:
    # MinIO's last public image. Docker Hub no longer has it.
    image: ${STORE_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    restart: unless-stopped
    # To MinIO, a folder is a bucket.
    entrypoint: [sh, -c]
    command: ["mkdir -p /data/library && exec minio server /data --address 0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: wordspot
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["store:/data"]

  prefect:
    <<: *wordspot
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment: { PREFECT_SERVER_CORS_ALLOWED_ORIGINS: "http://prefect:4200" }
    volumes: ["prefect:/home/wordspot/.prefect"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://prefect:4200/api/health').raise_for_status()"]
      start_period: 2m

  scheduler:
    <<: *wordspot
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard]
    environment: {}
    volumes: []

  worker:
    <<: *wordspot
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 4GB, --no-dashboard]
    deploy: { replicas: "${WORKERS:-2}" }
    depends_on: [scheduler, store]

  schedule:
    <<: *wordspot
    command: [wordspot, schedule, /scans, --cluster, "tcp://scheduler:8786"]
    environment:
      <<: *environment
      PREFECT_API_URL: http://prefect:4200/api
      WORDSPOT_TIMEZONE: ${TIMEZONE:-UTC}
    depends_on:
      prefect: { condition: service_healthy }
      worker: { condition: service_started }

  server:
    <<: *wordspot
    command: [wordspot, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      WORDSPOT_TOKEN: ${WORDSPOT_TOKEN:?set WORDSPOT_TOKEN to the secret that readers must give}
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    depends_on: [store]

volumes:
  store:
  prefect:
