# From the root of the checkout: docker build -f deploy/Dockerfile -t credence .
ARG BUILD_IMAGE=golang:1.26.8
ARG BASE_IMAGE=gcr.io/distroless/static-debian13:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /credence ./cmd/credence \
    && mkdir -p /folders && mkdir -m 0700 /folders/credence

FROM ${BASE_IMAGE}
COPY --from=build /credence /usr/local/bin/credence
# For serve --data: a volume on /var/lib/credence takes this folder's owner and mode.
COPY --from=build --chown=65532:65532 /folders/ /var/lib/
USER 65532:65532
EXPOSE 8480
ENTRYPOINT ["/usr/local/bin/credence"]
CMD ["serve"]
