# yaml-language-server: $schema=../docs/config.schema.json
#
# To try it:  aura-mcp demo --listen 127.0.0.1:3000
# and then:   aura-mcp call blog get_profile --config examples/config.yaml

tools: state
sites:
  # A site may be just its URL. This one is a visitor until `aura-mcp login visitor`.
  visitor: http://127.0.0.1:3000

  blog:
    url: http://127.0.0.1:3000
    login:
      arguments:
        email: demo@aura.dev
        password: password123 # for a real site, write ${BLOG_PASSWORD}
    deny: [delete_*]
    confirm: [update_*]
    rate_limit: 60/minute
