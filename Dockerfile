FROM node:26-trixie-slim AS node

FROM python:3.14-slim-trixie AS build
# Node 26 links against libatomic, which the Python image lacks.
RUN apt-get update && apt-get install --yes --no-install-recommends libatomic1
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin
WORKDIR /source
COPY . .
RUN python -m venv /opt/foodqc \
 && /opt/foodqc/bin/pip install --no-cache-dir --constraint requirements.lock ".[s3,heic,raw]"

FROM python:3.14-slim-trixie
COPY --from=build /opt/foodqc /opt/foodqc
RUN useradd --uid 1000 --create-home foodqc && install -d -o foodqc -m 700 /data /weights
ENV PATH=/opt/foodqc/bin:$PATH FOODQC_HOME=/data HF_HOME=/weights/huggingface TORCH_HOME=/weights/torch
USER foodqc
WORKDIR /data
EXPOSE 8000
CMD ["foodqc", "serve", "--host", "0.0.0.0"]
