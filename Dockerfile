# Go cross-compiles, and the last stage runs nothing, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
ENV GOTOOLCHAIN=auto
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY hack hack
COPY internal internal
COPY pkg pkg
ARG TARGETOS TARGETARCH
ARG VERSION=devel
ARG GOFIPS140=off
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS="$TARGETOS" GOARCH="$TARGETARCH" hack/build.sh "$VERSION" /out ./cmd/machine-api-provider-cloudscale && \
    go run ./hack/release roots >/out/ca-certificates.crt

# `make image` reads this stage and builds the same without an engine. It refuses any instruction that it does not know.
FROM scratch
ARG VERSION=devel
LABEL org.opencontainers.image.title="machine-api-provider-cloudscale" \
      org.opencontainers.image.description="OpenShift Machine API provider for cloudscale.ch" \
      org.opencontainers.image.source="https://github.com/mapi-cloudscale/machine-api-provider-cloudscale" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION"
COPY LICENSE /licenses/
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/machine-api-provider-cloudscale /usr/bin/
# Pods call the program by its bare name. The path and the user are those of APPUiO's image.
ENV PATH=/usr/bin
USER 65536:0
ENTRYPOINT ["/usr/bin/machine-api-provider-cloudscale"]
