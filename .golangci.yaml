version: "2"

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - govet
    - ineffassign
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Flush, and printing
    rules:
      # Tests may reach across layers, most of all for the embedded server.
      - path: _test\.go$
        linters: [depguard]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration

    # The import rules. Each layer is denied the whole module and then allowed
    # the layers below it; the longer match wins, and $ ends a path.
    depguard:
      rules:
        wire:
          files: ["${config-path}/client/wire/**"]
          list-mode: strict
          allow: [$gostd]

        lang:
          files: ["${config-path}/internal/lang/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/spell
          deny:
            - &other-layers
              pkg: github.com/offstage/offstage
              desc: this layer may import only the packages that .golangci.yaml lists for it

        playbook:
          files: ["${config-path}/playbook/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/spell
            - github.com/offstage/offstage/playbook
          deny: [*other-layers]

        engines:
          files:
            - "${config-path}/internal/agent/**"
            - "${config-path}/internal/dialog/**"
            - "${config-path}/internal/journal/**"
            - "${config-path}/internal/plugin/**"
            - "${config-path}/internal/transcript/**"
            - "${config-path}/internal/seal/**"
            - "${config-path}/internal/secret/**"
            - "${config-path}/internal/tool/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/agent
            - github.com/offstage/offstage/internal/dialog
            - github.com/offstage/offstage/internal/journal
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/transcript
            - github.com/offstage/offstage/internal/plugin
            - github.com/offstage/offstage/internal/seal
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/internal/tool
            - github.com/offstage/offstage/playbook
          deny: [*other-layers]

        pure:
          files:
            - "${config-path}/internal/agent/**"
            - "${config-path}/internal/dialog/**"
            - "${config-path}/internal/journal/**"
            - "${config-path}/internal/plugin/**"
            - "${config-path}/internal/transcript/**"
            - "${config-path}/internal/lang/**"
            - "${config-path}/internal/secret/**"
            - "${config-path}/internal/tool/**"
            - "${config-path}/playbook/**"
          list-mode: lax
          deny:
            - {pkg: go.temporal.io, desc: this layer runs without Temporal}
            - {pkg: net/http, desc: only activities touch the world}

        workflows:
          files: ["${config-path}/workflows/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/activities
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/agent
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/dialog
            - github.com/offstage/offstage/internal/journal
            - github.com/offstage/offstage/internal/plugin
            - github.com/offstage/offstage/internal/seal
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/internal/snapshot
            - github.com/offstage/offstage/internal/tool
            - github.com/offstage/offstage/playbook
            - github.com/offstage/offstage/workflows
          deny:
            - *other-layers
            - {pkg: net/http, desc: only activities touch the world}

        activities:
          files: ["${config-path}/activities/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/activities
            - github.com/offstage/offstage/client/model
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/plugin
            - github.com/offstage/offstage/internal/seal
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/internal/snapshot
            - github.com/offstage/offstage/internal/tool
            - github.com/offstage/offstage/playbook
          deny: [*other-layers]

        # A voice loop links this, so what client imports is held to the same list.
        client:
          files: ["${config-path}/client/*.go", "${config-path}/internal/claim/**", "${config-path}/internal/seal/**", "${config-path}/internal/secret/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/seal
            - github.com/offstage/offstage/internal/secret
          deny:
            - *other-layers
            - {pkg: github.com/anthropics, desc: client links no model code}
            - {pkg: github.com/modelcontextprotocol, desc: client links no MCP code}
            - {pkg: github.com/openai, desc: client links no model code}
            - {pkg: go.yaml.in, desc: client links no YAML}
            - {pkg: gopkg.in/yaml, desc: client links no YAML}

        talker:
          files: ["${config-path}/client/model/**", "${config-path}/client/talker/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client
            - github.com/offstage/offstage/internal/pause
          deny: [*other-layers]

        server:
          files:
            - $all
            - "!${config-path}/internal/devserver/**"
            - "!${config-path}/internal/testserver/**"
          list-mode: lax
          deny:
            - {pkg: github.com/temporalio/ui-server, desc: go through internal/devserver}
            - {pkg: go.temporal.io/server, desc: go through internal/devserver}

        worker:
          files: ["${config-path}/worker/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/offstage/offstage/internal/devserver, desc: a user's worker must not link the Temporal server}
            - {pkg: github.com/offstage/offstage/internal/testserver, desc: a user's worker must not link the Temporal server}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
