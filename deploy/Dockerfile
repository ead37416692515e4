# From the root of the repository:
#
#   docker build -f deploy/Dockerfile -t stagger .

FROM golang:1.26 AS build
WORKDIR /src
COPY . .
# Without the workspace, these are the dependencies that a release has.
ENV CGO_ENABLED=0 GOWORK=off
RUN go build -C cmd/stagger -trimpath -ldflags '-s -w' -o /out/stagger && \
    tools/licences >/out/THIRD_PARTY_LICENSES && mkdir /out/state

# It has the certificates of the public authorities, and the user 65532.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/stagger /usr/bin/stagger
COPY --from=build /src/LICENSE /out/THIRD_PARTY_LICENSES /usr/share/doc/stagger/
COPY --from=build --chown=65532:65532 /out/state /var/lib/stagger
# Mount a named volume here, or each new container spends the quota afresh.
ENV STATE_DIRECTORY=/var/lib/stagger
VOLUME /var/lib/stagger
EXPOSE 8080
ENTRYPOINT ["/usr/bin/stagger"]
CMD ["proxy", "--config", "/etc/stagger/proxy.yaml", "--listen", ":8080"]
