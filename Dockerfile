# Earmark with its models inside. docs/deploying.md says how to run it.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim-trixie

FROM $BASE_IMAGE AS build
# Earmark's version is read from the commit.
RUN apt-get update && apt-get install --yes --no-install-recommends git
RUN python -m pip install --target /build uv
COPY . /source
RUN /build/bin/uv build --wheel --out-dir /build /source

FROM $BASE_IMAGE
# The server's user cannot write bytecode beside the libraries, and would compile them at every start.
RUN --mount=type=bind,from=build,source=/build,target=/build \
    /build/bin/uv pip install --system --no-cache --compile-bytecode --only-binary :all: "$(echo /build/*.whl)[postgres]"
# A Hugging Face Space runs as user 1000.
RUN useradd --create-home --uid 1000 earmark && install --directory --owner earmark --group earmark --mode 700 /data
USER earmark
WORKDIR /home/earmark

ARG EARMARK_TRANSCRIBER=small
ENV HOME=/home/earmark \
    PYTHONUNBUFFERED=1 \
    EARMARK_HOME=/data \
    EARMARK_PUBLIC_URL=http://localhost:8501 \
    EARMARK_TRANSCRIBER=$EARMARK_TRANSCRIBER
# One analysis downloads every model, and fails the build if one does not run.
RUN python -c "import ser, ser.examples as examples; ser.analyze(examples.get_example_path(examples.NATURAL), transcribe=True)"

VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=2m CMD ["python", "-m", "ser.web.health_check", "8501"]
CMD ["earmark", "serve", "--host", "0.0.0.0", "--port", "8501", "--no-tls", "--no-browser"]
