# Two replicas that share Redis, behind nginx, serving the demo blog.
#
#   export ALICE_KEY=$(openssl rand -hex 16) BOB_KEY=$(openssl rand -hex 16) AURA_MCP_SECRET=$(openssl rand -base64 32)
#   docker compose up --build
#
# The MCP endpoint is then http://localhost:8080/aura/mcp.

services:
  bridge:
    build: ../..
    deploy:
      replicas: 2
    environment:
      ALICE_KEY: ${ALICE_KEY:?}
      BOB_KEY: ${BOB_KEY:?}
      AURA_MCP_SECRET: ${AURA_MCP_SECRET:?}
    volumes:
      - ./config.yaml:/etc/aura-mcp/config.yaml:ro
    read_only: true
    stop_grace_period: 45s # a running call may take the site's timeout, 30 s
    depends_on: [redis, blog]

  blog:
    build: ../..
    command: [demo, --listen, ":3000"]

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - redis:/data

  proxy:
    image: nginx:stable
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: [bridge]

volumes:
  redis:
