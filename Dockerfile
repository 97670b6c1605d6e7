# The TorchServe frontend and this worker, with no Python and no PyTorch. See docs/guides/deploying.md.

FROM python:3.11-slim-bookworm AS frontend
RUN python3 -m pip download --no-cache-dir --no-deps --only-binary=:all: --dest /wheel torchserve==0.12.0 \
  && echo "db127160102d29f390964f758b7ecc5039d3d278fafc85bf9994c273b3ef6954  /wheel/torchserve-0.12.0-py3-none-any.whl" > /wheel/sum \
  && sha256sum --check /wheel/sum \
  && python3 -m zipfile -e /wheel/torchserve-0.12.0-py3-none-any.whl /frontend \
  && find /frontend -name '*.py' -delete

FROM node:20-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mkdir /models \
  && node dist/torchserve-node.js pack examples/digits --export-path /models

FROM node:20-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends openjdk-17-jre-headless \
  && rm -rf /var/lib/apt/lists/*
COPY --from=frontend /frontend /opt/frontend
COPY --from=build /app/package.json /opt/torchserve-node/package.json
COPY --from=build /app/node_modules /opt/torchserve-node/node_modules
COPY --from=build /app/dist /opt/torchserve-node/dist
COPY --from=build /models /models
COPY deploy/config.properties /opt/config.properties
USER 1000
WORKDIR /home/node
EXPOSE 8080 8082
# The metrics port needs no token, and tokens expire.
HEALTHCHECK --interval=30s --timeout=5s --start-period=60s CMD ["node", "-e", "fetch('http://127.0.0.1:8082/metrics').then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/opt/torchserve-node/dist/torchserve-node.js", "start", "--frontend", "/opt/frontend", "--ts-config", "/opt/config.properties", "--model-store", "/models", "--ncs"]
CMD ["--models", "all"]
