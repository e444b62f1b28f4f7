version: "2"
run:
  build-tags: [nodynamic]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, gocognit, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        fakes:
          files: ["!$test", "!**/internal/demo/**", "!**/internal/fake/**", "!**/internal/testharness/**"]
          deny: [{pkg: sticker-bot/internal/fake, desc: real guests never get stickers from a fake}]
        config:
          files:
            - "!$test"
            - "!**/internal/app/**"
            - "!**/internal/cli/**"
            - "!**/internal/demo/**"
            - "!**/internal/localpack/**"
            - "!**/internal/preflight/**"
            - "!**/internal/testharness/**"
          deny: [{pkg: sticker-bot/internal/config, desc: take an options struct}]
        below-the-channels:
          files: ["!$test", "**/pipeline/**", "**/internal/guest/**", "**/internal/report/**", "**/internal/wall/**"]
          deny:
            - {pkg: sticker-bot/bot, desc: imports run one way}
            - {pkg: sticker-bot/internal/web, desc: imports run one way}
            - {pkg: sticker-bot/internal/admin, desc: imports run one way}
        below-the-pipeline:
          files: ["!$test", "**/providers/**", "**/quota/**", "**/internal/store/**", "**/bot/telegram/**"]
          deny:
            - {pkg: sticker-bot/pipeline, desc: imports run one way}
            - {pkg: sticker-bot/internal/guest, desc: imports run one way}
        store:
          files: ["!$test", "**/providers/**", "**/quota/**", "**/bot/telegram/**"]
          deny: [{pkg: sticker-bot/internal/store, desc: declare an interface}]
        telegram:
          files: ["!$test", "!**/bot/**"]
          deny: [{pkg: github.com/go-telegram/bot, desc: belongs in bot}]
        models:
          files: ["!$test", "!**/providers/**"]
          deny:
            - {pkg: google.golang.org/genai, desc: belongs in providers}
            - {pkg: github.com/sashabaranov/go-openai, desc: belongs in providers}
        rate:
          files: ["!$test", "!**/quota/**", "!**/bot/telegram/**"]
          deny: [{pkg: golang.org/x/time/rate, desc: belongs in quota}]
        sql:
          files: ["!$test", "!**/internal/store/**"]
          deny:
            - {pkg: modernc.org/sqlite, desc: belongs in store}
            - {pkg: database/sql, desc: belongs in store}
  exclusions:
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt]
