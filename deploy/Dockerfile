# Build from the repository's root:  docker build -f deploy/Dockerfile -t dualring .
FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

# Temporal's own server, at the version that dualring is tested with, for compose.yaml.
FROM build AS build-temporal
RUN CGO_ENABLED=0 go build -ldflags='-s -w' -o bin/temporal-server go.temporal.io/server/cmd/server \
 && CGO_ENABLED=0 go build -ldflags='-s -w' -o bin/temporal-sql-tool go.temporal.io/server/cmd/tools/sql

FROM buildpack-deps:bookworm-curl AS temporal
COPY --from=build-temporal /src/bin/temporal-server /src/bin/temporal-sql-tool /src/deploy/temporal.sh /usr/local/bin/
USER nobody
ENTRYPOINT ["temporal.sh"]

# A worker with Go, Node and Claude Code. Add the toolchains and agents that your repositories need.
FROM node:22-bookworm AS worker
COPY --from=build /usr/local/go /usr/local/go
COPY --from=build /src/bin/dualring /usr/local/bin/
RUN npm install --global @anthropic-ai/claude-code@2.1.328 && npm cache clean --force
ENV PATH=/usr/local/go/bin:$PATH
USER 1000
WORKDIR /home/node
EXPOSE 9090
ENTRYPOINT ["dualring", "worker", "--listen", ":9090"]
