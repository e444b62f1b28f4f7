#!/usr/bin/env bash
# Builds this checkout, restarts the service on it, and rolls back if it does not become healthy.
set -euo pipefail

binary=${BINARY:-/usr/local/bin/sticker-bot}
data_directory=${DATA_DIR:-/var/lib/sticker-bot/data}
health_url=${HEALTH_URL:-http://127.0.0.1:8080/healthz}
health_timeout=${HEALTH_SECONDS:-60}

print_usage() {
  cat <<EOF
Usage: deploy/update.sh [--yes]

Builds this checkout, restarts sticker-bot on it, and rolls back unless it becomes healthy.
--yes does not ask first. These variables override the defaults:
  BINARY=$binary
  DATA_DIR=$data_directory
  HEALTH_URL=$health_url
  HEALTH_SECONDS=$health_timeout
EOF
}

case "$*" in
  "") is_confirmed=no ;;
  --yes) is_confirmed=yes ;;
  -h | --help) print_usage; exit 0 ;;
  *) print_usage >&2; exit 2 ;;
esac

exit_with_error() { echo "update.sh: $*" >&2; exit 1; }

is_healthy() { curl --fail --silent --max-time 2 --output /dev/null "$health_url"; }

# wait_until_healthy requires two consecutive successes, so that a process that exits after its start does not pass.
wait_until_healthy() {
  local deadline=$((SECONDS + health_timeout)) success_count=0
  while ((success_count < 2)); do
    if is_healthy; then success_count=$((success_count + 1)); elif ((SECONDS >= deadline)); then return 1; else success_count=0; fi
    sleep 1
  done
}

install_binary() { install -m 0755 "$1" "$binary.new" && mv -f "$binary.new" "$binary"; }

[[ -x $binary ]] || exit_with_error "$binary is not installed. This script updates a manual installation; see docs/deploy.md"
if dpkg-query --search "$(readlink -f "$binary")" &>/dev/null; then
  exit_with_error "$binary belongs to the Debian package; install a newer .deb instead (docs/deploy.md)"
fi
[[ -w $(dirname "$binary") ]] || exit_with_error "cannot write to $(dirname "$binary"); run this with sudo"
[[ -f $data_directory/bot.db ]] || exit_with_error "there is no database in $data_directory; set DATA_DIR"
for tool in go curl systemctl; do command -v "$tool" >/dev/null || exit_with_error "$tool is not on PATH"; done
is_healthy || echo "The running bot does not respond at $health_url. If PANEL_ADDR is set, set HEALTH_URL to match."

work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$(dirname "$0")/.."
CGO_ENABLED=0 go build -tags nodynamic -trimpath -o "$work_directory/new" . || exit_with_error "the build failed; nothing was changed"
echo "Installed: $("$binary" --version)"
echo "Built:     $("$work_directory/new" --version)"
if [[ $is_confirmed == no ]]; then
  read -r -p "Restart the bot on the new build? Packs in progress continue afterwards. [y/N] " answer || true
  [[ ${answer:-} == [yY]* ]] || exit_with_error "nothing was changed"
fi

# The rest must run to its end, even if the terminal disconnects.
trap '' HUP INT PIPE
set +e
cp -p "$binary" "$work_directory/old" || exit_with_error "cannot keep a copy of $binary; nothing was changed"
mkdir "$work_directory/db"
systemctl stop sticker-bot || exit_with_error "cannot stop the service; nothing was changed"
if cp -p "$data_directory"/bot.db* "$work_directory/db/" && install_binary "$work_directory/new" && systemctl start sticker-bot && wait_until_healthy; then
  echo "Updated, and healthy."
  exit 0
fi

echo "The new build did not become healthy; rolling back." >&2
systemctl stop sticker-bot
install_binary "$work_directory/old"
systemctl start sticker-bot
wait_until_healthy && exit_with_error "rolled back; the cause is in: journalctl -u sticker-bot -n 50"

# An older build refuses a database that a newer one has migrated. Only then is the copy restored.
if journalctl -u sticker-bot -n 20 | grep -q "from a newer sticker-bot"; then
  systemctl stop sticker-bot
  migrated_directory=$(mktemp -d "$data_directory/migrated.XXXXXX") && mv "$data_directory"/bot.db* "$migrated_directory/" && cp -p "$work_directory"/db/* "$data_directory/"
  systemctl start sticker-bot
  wait_until_healthy && exit_with_error "rolled back, the database too; the migrated one is in $migrated_directory"
fi
exit_with_error "rolled back, but the old build is not healthy either; see: journalctl -u sticker-bot -n 50"
