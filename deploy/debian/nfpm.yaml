# deploy/release.sh runs nfpm in a copy of this directory, beside the contents of the archive.
name: sticker-bot
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The sticker-bot authors
license: MIT
description: |
  Telegram bot that makes AI sticker packs at events
  A guest scans a QR code, sends a selfie, and gets a sticker pack.
depends: [ca-certificates, systemd]
contents:
  - {src: sticker-bot, dst: /usr/bin/sticker-bot, file_info: {mode: 0755}}
  - {src: sticker-bot.service, dst: /usr/lib/systemd/system/sticker-bot.service}
  - {src: sysusers.conf, dst: /usr/lib/sysusers.d/sticker-bot.conf}
  - {src: tmpfiles.conf, dst: /usr/lib/tmpfiles.d/sticker-bot.conf}
  - {src: ../sticker-bot, dst: /usr/share/doc/sticker-bot, type: tree}
  - {src: ../sticker-bot/LICENSE, dst: /usr/share/doc/sticker-bot/copyright}
scripts:
  postinstall: postinst
  preremove: prerm
  postremove: postrm
