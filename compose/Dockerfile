FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/sherpa \
 && /opt/sherpa/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
    '/source[dask,parquet]' prometheus-client

FROM python:3.14-slim
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --home-dir /var/lib/sherpa sherpa \
 && install -d -o sherpa -g sherpa -m 700 /var/lib/sherpa
COPY --from=build /opt/sherpa /opt/sherpa
ENV PATH=/opt/sherpa/bin:$PATH
USER 10001
WORKDIR /var/lib/sherpa
CMD ["sherpa", "--help"]
