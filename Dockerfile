FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/aura-mcp ./cmd/aura-mcp && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/aura-mcp /aura-mcp
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV AURA_MCP_HOME=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/aura-mcp"]
CMD ["serve", "--config", "/etc/aura-mcp/config.yaml", "--listen", ":8080"]
