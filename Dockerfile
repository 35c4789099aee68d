# One image with coordd, coord-agent and coordctl:
#
#   docker build --build-arg VERSION="$(git describe --tags --always)" -t rankcoord:local .
#
# Its programs need glibc 2.34, which Ubuntu 20.04 and RHEL 8 lack. So give a
# training image the wheel from `make dist`, and not a copy of these.

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
# With cgo, which the NVIDIA probe needs to load the driver's library.
ENV CGO_CFLAGS="-O2 -g -Wno-deprecated-declarations"
RUN go build -ldflags="-w -X github.com/rankcoord/rankcoord/internal/install.version=${VERSION}" -o /out/ ./cmd/...

FROM debian:bookworm-slim
# For health checks, a Kubernetes node's labels, and the certificate of Compose's etcd.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends curl jq openssl \
 && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it covers.
RUN install -d -o 65532 -g 65532 /etc/rankcoord /var/lib/rankcoord /run/rankcoord
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
CMD ["coordctl", "--help"]
