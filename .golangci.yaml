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
          deny:
            - &other-layers
              pkg: github.com/offstage/offstage
              desc: this layer may import only the packages that .golangci.yaml lists for it

        playbook:
          files: ["${config-path}/playbook/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret$
            - github.com/offstage/offstage/playbook
          deny: [*other-layers]

        engines:
          files:
            - "${config-path}/internal/engine/**"
            - "${config-path}/internal/secret/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/engine
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/playbook
          deny: [*other-layers]

        pure:
          files:
            - "${config-path}/internal/engine/**"
            - "${config-path}/internal/lang/**"
            - "${config-path}/internal/secret/**"
            - "${config-path}/playbook/**"
          list-mode: lax
          deny:
            - {pkg: go.temporal.io, desc: this layer runs without Temporal}
            - &no-http {pkg: net/http, desc: only activities touch the world}

        send:
          files:
            - "${config-path}/internal/send/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/engine
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/playbook
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/send
            - github.com/offstage/offstage/internal/visibility
          deny: [*other-layers]

        dispatch:
          files:
            - "${config-path}/internal/dispatch/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/engine
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/playbook
            - github.com/offstage/offstage/internal/activities/attempt
          deny: [*other-layers]

        activities:
          files:
            - "${config-path}/internal/activities/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/engine
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/playbook
            - github.com/offstage/offstage/internal/activities
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/dispatch
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/send
            - github.com/offstage/offstage/internal/visibility
          deny: [*other-layers]

        workflows:
          files:
            - "${config-path}/internal/workflows/**"
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/model$
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/engine
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/playbook
            - github.com/offstage/offstage/internal/activities
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/codec
            - github.com/offstage/offstage/internal/dispatch
            - github.com/offstage/offstage/internal/send$
          deny: [*other-layers, *no-http]

        # A voice loop links this, so what client imports is held to the same list.
        client:
          files: ["${config-path}/client/*.go", "${config-path}/internal/claim/**", "${config-path}/internal/secret/**"]
          list-mode: lax
          allow:
            - github.com/offstage/offstage/client/wire
            - github.com/offstage/offstage/internal/claim
            - github.com/offstage/offstage/internal/lang
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/secret
            - github.com/offstage/offstage/internal/visibility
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
            - github.com/offstage/offstage/internal/lang/locale
            - github.com/offstage/offstage/internal/pause
            - github.com/offstage/offstage/internal/secret$
          deny: [*other-layers]

        server:
          files:
            - $all
            - "!${config-path}/internal/cli/devserver/**"
            - "!${config-path}/internal/testkit/testserver/**"
          list-mode: lax
          deny:
            - {pkg: github.com/temporalio/ui-server, desc: go through internal/cli/devserver}
            - {pkg: go.temporal.io/server, desc: go through internal/cli/devserver}

        # What lies under the public packages never imports what lies over them.
        under:
          files:
            - $all
            - "!${config-path}/cmd/**"
            - "!${config-path}/internal/cli/**"
            - "!${config-path}/internal/testkit/**"
          list-mode: lax
          deny:
            - {pkg: github.com/offstage/offstage/internal/cli, desc: a user's program must not link the Temporal server or the command line}
            - {pkg: github.com/offstage/offstage/internal/gateway, desc: only the command line runs the gateway}
            - {pkg: github.com/offstage/offstage/internal/testkit, desc: it is for tests}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
