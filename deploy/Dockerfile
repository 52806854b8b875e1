# From the repository's root: docker build -f deploy/Dockerfile --target cpu|slim|gpu|loadtests .
# Libraries come first and the package last, so a change to the source installs none of them again.

FROM docker.io/library/python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/constraints.txt PIP_ROOT_USER_ACTION=ignore
COPY constraints.txt /opt/


FROM base AS source
COPY . /source
WORKDIR /source
RUN pip wheel --no-deps --wheel-dir /out . \
    && python deploy/requirements.py ocr > /out/serving.txt \
    && python deploy/requirements.py --exporters > /out/exporters.txt \
    && python deploy/requirements.py loadtests > /out/loadtests.txt


# No virtual environment: KubeRay starts Ray from a login shell, which resets PATH.
FROM base AS serving
# wget is for the health check, and for the probes that KubeRay adds.
# Without ray_bootstrap_config.yaml in its home, Ray probes the cloud's metadata addresses.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home unabridged \
    && echo '{}' > /home/unabridged/ray_bootstrap_config.yaml \
    && install -d -o unabridged -g unabridged /cache /data /reports
ENV HF_HOME=/cache/huggingface \
    HF_HUB_DISABLE_TELEMETRY=1 \
    UNABRIDGED_CACHE_DIR=/cache/unabridged \
    UNABRIDGED_DATA_DIR=/data \
    UNABRIDGED_HOST=0.0.0.0
WORKDIR /opt/unabridged
EXPOSE 8000
# The first start downloads and exports the models.
HEALTHCHECK --interval=10s --timeout=8s --start-period=15m \
    CMD ["wget", "-q", "--no-proxy", "-O", "/dev/null", "http://127.0.0.1:8000/readyz"]
CMD ["unabridged", "serve"]
COPY --from=source /out/serving.txt /opt/
RUN pip install -r /opt/serving.txt


FROM serving AS exporting
# torch only exports, which it does on the CPU. Its default build would add gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY --from=source /out/exporters.txt /opt/
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch && pip install -r /opt/exporters.txt


FROM serving AS loadtests
COPY --from=source /out/loadtests.txt /opt/
RUN pip install -r /opt/loadtests.txt
COPY --from=source /out/*.whl /opt/
RUN pip install --no-deps /opt/*.whl
COPY loadtests loadtests
USER 1000
HEALTHCHECK NONE
CMD ["python", "-m", "loadtests", "--help"]


# It serves ready bundles, and cannot export a checkpoint.
FROM serving AS slim
COPY --from=source /out/*.whl /opt/
RUN pip install --no-deps /opt/*.whl
USER 1000


FROM exporting AS gpu
# CUDA and cuDNN come as wheels, and the container runtime mounts the host's driver.
RUN pip install onnxruntime-gpu nvidia-cublas~=13.0 nvidia-cuda-nvrtc~=13.0 \
    nvidia-cuda-runtime~=13.0 nvidia-cudnn-cu13~=9.0 nvidia-cufft~=12.0 nvidia-curand~=10.0
COPY --from=source /out/*.whl /opt/
RUN pip install --no-deps /opt/*.whl
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility UNABRIDGED_DEVICE=cuda
USER 1000


FROM exporting AS cpu
COPY --from=source /out/*.whl /opt/
RUN pip install --no-deps /opt/*.whl
USER 1000
