# Build from the repository's root: docker build -f docker/Dockerfile -t followspot .
ARG PYTHON_IMAGE=python:3.11-slim

FROM ${PYTHON_IMAGE} AS build
WORKDIR /src
COPY README.md pyproject.toml constraints.txt ./
COPY service service
COPY clients/js clients/js
# The server needs none of what reads videos, scores results and draws plots.
RUN python3 -m venv /opt/followspot \
 && /opt/followspot/bin/pip install --no-cache-dir --constraint constraints.txt . \
 && /opt/followspot/bin/pip uninstall --yes av fonttools matplotlib motmetrics pandas scipy pip
COPY docker/entrypoint docker/healthcheck docker/show-key /opt/followspot/bin/
# Kernels are compiled for this machine's CPU, unless this names a level that all hosts have: x86-64-v3, say.
ARG KERNEL_CPU=
RUN NUMBA_CACHE_DIR=/opt/followspot/kernels /opt/followspot/bin/entrypoint \
      /opt/followspot/bin/python -c "import followspot; followspot.warm_up()" \
 && chmod -R a+rX /opt/followspot

FROM ${PYTHON_IMAGE}
COPY --from=build /opt/followspot /opt/followspot
RUN mkdir -m 1777 /keys
ARG KERNEL_CPU=
# /dev/shm can be written even on a read-only root.
ENV PATH=/opt/followspot/bin:$PATH \
    KERNEL_CPU=$KERNEL_CPU \
    TMPDIR=/dev/shm \
    FOLLOWSPOT_HOST=0.0.0.0 \
    FOLLOWSPOT_LOG_FORMAT=json
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=3s --start-period=180s CMD ["healthcheck"]
ENTRYPOINT ["entrypoint"]
CMD ["followspot", "serve"]
