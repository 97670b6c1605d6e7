# The TorchServe frontend and this worker, with no Python and no PyTorch. See docs/guides/deploying.md.

FROM python:3.11-slim-bookworm AS frontend
RUN python3 -m pip download --no-cache-dir --no-deps --only-binary=:all: --dest /wheel torchserve==0.12.0 \
  && echo "db127160102d29f390964f758b7ecc5039d3d278fafc85bf9994c273b3ef6954  /wheel/torchserve-0.12.0-py3-none-any.whl" > /wheel/sum \
  && sha256sum --check /wheel/sum \
  && python3 -m zipfile -e /wheel/torchserve-0.12.0-py3-none-any.whl /frontend \
  && find /frontend -name '*.py' -delete

FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mkdir /models \
  && node dist/torchserve-node.js pack examples/digits --export-path /models

FROM node:24-bookworm-slim AS server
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
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["node", "/opt/torchserve-node/dist/torchserve-node.js", "ready"]
ENTRYPOINT ["node", "/opt/torchserve-node/dist/torchserve-node.js", "start", "--frontend", "/opt/frontend", "--ts-config", "/opt/config.properties", "--model-store", "/models", "--ncs"]
CMD ["--models", "all"]

# `--target cuda`. It has not been built, or run on a GPU.
FROM python:3.11-slim-bookworm AS cuda-libraries
RUN python3 -m pip install --no-cache-dir --target /packages "onnxruntime-gpu[cuda,cudnn]==1.30.0" \
  && mkdir /libraries \
  && find /packages/nvidia -name '*.so*' -exec mv -t /libraries {} +

FROM server AS cuda
COPY --from=cuda-libraries /libraries /opt/cuda
USER 0
RUN node /opt/torchserve-node/node_modules/onnxruntime-node/script/install.js
USER 1000
ENV LD_LIBRARY_PATH=/opt/cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

# The default, for the CPU.
FROM server
