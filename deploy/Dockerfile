# From the repository's root: docker build -f deploy/Dockerfile --target cpu|gpu|loadtests .

FROM python:3.11-slim-bookworm AS installed
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/constraints.txt PIP_ROOT_USER_ACTION=ignore

# For the health check, and for the probes that KubeRay adds.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# torch only exports, which it does on the CPU. Its default build would add gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /opt/
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch

# No virtual environment: KubeRay starts Ray from a login shell, which resets PATH.
WORKDIR /opt/unabridged
COPY . .
RUN pip install '.[ocr]' && rm -rf build

# Without ray_bootstrap_config.yaml in its home, Ray probes the cloud's metadata addresses.
RUN useradd --uid 1000 --create-home unabridged \
    && echo '{}' > /home/unabridged/ray_bootstrap_config.yaml \
    && install -d -o unabridged -g unabridged /cache /data /reports


FROM installed AS service
ENV HF_HOME=/cache/huggingface \
    HF_HUB_DISABLE_TELEMETRY=1 \
    UNABRIDGED_CACHE_DIR=/cache/unabridged \
    UNABRIDGED_DATA_DIR=/data \
    UNABRIDGED_HOST=0.0.0.0
EXPOSE 8000
# The first start downloads and exports the models.
HEALTHCHECK --interval=10s --timeout=8s --start-period=15m \
    CMD ["wget", "-q", "--no-proxy", "-O", "/dev/null", "http://127.0.0.1:8000/readyz"]
CMD ["unabridged", "serve"]


FROM installed AS loadtests
RUN pip install '.[loadtests]' && rm -rf build
USER 1000
CMD ["python", "-m", "loadtests", "--help"]


FROM service AS gpu
# CUDA and cuDNN come as wheels, and the container runtime mounts the host's driver.
RUN pip install onnxruntime-gpu nvidia-cublas~=13.0 nvidia-cuda-nvrtc~=13.0 \
    nvidia-cuda-runtime~=13.0 nvidia-cudnn-cu13~=9.0 nvidia-cufft~=12.0 nvidia-curand~=10.0
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility UNABRIDGED_DEVICE=cuda
USER 1000


FROM service AS cpu
USER 1000
