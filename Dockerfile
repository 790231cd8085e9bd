FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The context has no .git, so `tailgate version` knows only what these say.
ARG COMMIT
ARG COMMIT_TIME
ARG DIRTY
RUN make package-binary && packaging/licenses.sh >dist/THIRD_PARTY_LICENSES

# The same release as above, because DuckDB links to its C and C++ libraries.
FROM debian:bookworm-slim
RUN groupadd --gid 10009 tailgate \
    && useradd --uid 10009 --gid tailgate --no-log-init --home-dir /var/lib/tailgate --shell /usr/sbin/nologin tailgate \
    && install -d -o tailgate -g tailgate -m 0750 /var/lib/tailgate
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /src/dist/THIRD_PARTY_LICENSES /usr/share/doc/tailgate/
COPY --from=build /src/dist/tailgate /usr/bin/tailgate

# On these addresses the server refuses to start until it is given a login method. See docs/start/install.md.
ENV TAILGATE_LISTEN=0.0.0.0:10009
ENV TAILGATE_ADMIN_LISTEN=0.0.0.0:10099
ENV TAILGATE_DATA_DIR=/var/lib/tailgate
# A number, so that Kubernetes can tell that it is not root.
USER 10009:10009
WORKDIR /var/lib/tailgate
VOLUME /var/lib/tailgate
EXPOSE 10009 10099
ENTRYPOINT ["tailgate"]
CMD ["serve"]
