# From the repository's root: docker build -f docker/Dockerfile -t mien .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libusb-1.0-0 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates
WORKDIR /src
COPY pyproject.toml constraints.txt hatch_build.py README.md LICENSE NOTICE ./
COPY sensors sensors
COPY models models
COPY service service
# Layers keep whole seconds only, and Numba discards a kernel whose source file's time has changed.
RUN python3 -m venv /opt/mien \
    && /opt/mien/bin/pip install --no-cache-dir --no-compile -c constraints.txt . \
    && /opt/mien/bin/pip uninstall -y pip setuptools \
    && find /opt/mien -type d -name tests -prune -exec rm -rf {} + \
    && find /opt/mien -name '*.py' -exec touch -d 2000-01-01 {} + \
    && /opt/mien/bin/python -m compileall -q /opt/mien

FROM python
RUN useradd --uid 10001 --create-home --groups video,plugdev mien \
    && install -d -o mien -g mien -m 700 /state
COPY --from=build /opt/mien /opt/mien
ENV PATH=/opt/mien/bin:$PATH NUMBA_CACHE_DIR=/home/mien/kernels
USER 10001
WORKDIR /home/mien
RUN python -c "from mien_models import analyzer, model; analyzer.warm_up(model.load_model(None))"

# Without MIEN_DEMO=false, a mistyped MIEN_SOURCES would pass the demo off as a camera.
ENV MIEN_DEMO=false MIEN_HOST=0.0.0.0 MIEN_PORT=8000 MIEN_STATE_DIR=/state MIEN_LOG_FORMAT=json
VOLUME /state
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['MIEN_PORT']); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["mien"]
CMD ["serve"]
