version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  exclusions:
    rules:
      - path: _test\.go # a test's few short strings read better with +=
        linters: [modernize]
        text: ^stringsbuilder
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 140
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/aura-mcp/aura-mcp/internal/testkit, github.com/aura-mcp/aura-mcp/bridge/internal/rig]
    staticcheck:
      dot-import-whitelist: [github.com/aura-mcp/aura-mcp/internal/testkit, github.com/aura-mcp/aura-mcp/bridge/internal/rig]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
