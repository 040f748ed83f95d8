FROM docker.io/library/golang:1.26 AS build
ARG VERSION=0.0.0-dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build VERSION="$VERSION" && mkdir /out && cp jvmsight /etc/ssl/certs/ca-certificates.crt /out/ && scripts/licenses >/out/LICENSES.txt

# `make image` builds this stage alone, from the local binary.
FROM scratch
COPY --from=build /out/jvmsight /jvmsight
COPY --from=build /out/LICENSES.txt /LICENSES.txt
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
ENTRYPOINT ["/jvmsight"]
CMD ["ps"]
