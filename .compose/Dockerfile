# The offstage command and the booking example's backend. Build from the top of the repository.
FROM golang:1.26.8-alpine3.24 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod \
    --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/offstage ./examples/booking/cmd/backend

# Alpine brings root certificates for tools and models, and wget for health checks.
FROM alpine:3.24.1
COPY --from=build /out/ /usr/local/bin/
USER 65534:65534
CMD ["offstage", "--help"]
