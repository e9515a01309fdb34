# yaml-language-server: $schema=../../docs/config.schema.json

audit: stderr
sites:
  blog: http://blog:3000
server:
  public_url: http://localhost:8080/aura
  api_keys:
    alice: ${ALICE_KEY}
    bob: ${BOB_KEY}
  redis: redis://redis:6379
  secret: ${AURA_MCP_SECRET}
  metrics_listen: :9090
