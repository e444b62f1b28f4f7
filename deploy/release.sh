#!/usr/bin/env bash
# Builds an archive for each target, and a .deb for each Linux target.
set -euo pipefail

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.49.1
targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)

print_usage() {
  cat <<USAGE
Usage: deploy/release.sh [OS/ARCH...]

Writes the release files and SHA256SUMS to OUTPUT_DIR (default: dist in the checkout).
The version is the commit's tag, or its time and hash. Default targets: ${targets[*]}
USAGE
}

exit_with_error() { echo "release.sh: $*" >&2; exit 1; }

for argument; do
  case $argument in
    -h | --help) print_usage; exit 0 ;;
    [a-z]*/[a-z0-9]*) ;;
    *) print_usage >&2; exit 2 ;;
  esac
done
(($# == 0)) || targets=("$@")
for tool in go git tar zip shasum; do command -v "$tool" >/dev/null || exit_with_error "$tool is not on PATH"; done

checkout=$(cd "$(dirname "$0")/.." && pwd)
output_directory=$(mkdir -p "${OUTPUT_DIR:=$checkout/dist}" && cd "$OUTPUT_DIR" && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$checkout"
git rev-parse HEAD >/dev/null || exit_with_error "the version comes from git; run this in a clone"
umask 022

# run_go_for_target runs a go subcommand with the release's flags. Without nodynamic, the binary
# needs the system's C library, and loads libheif if it is installed.
run_go_for_target() { CGO_ENABLED=0 GOOS=$os GOARCH=$arch go "$1" -tags nodynamic -trimpath -buildvcs=true "${@:2}"; }

# copy_licenses copies the license files of Go and of each linked module to the directory $1.
copy_licenses() {
  local module module_directory file
  mkdir -p "$1/go"
  cp "$(go env GOROOT)/LICENSE" "$1/go/"
  run_go_for_target list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' . | sort -u |
    while read -r module module_directory; do
      (cd "$module_directory" && find . -name testdata -prune -o -type f ! -name '*.go' \( -iname '*licen[cs]e*' -o -iname 'copying*' \
        -o -iname 'notice*' -o -name 'PATENTS*' -o -name OFL.txt -o -path '*/gofont/ttfs/README' \) -print) |
        while read -r file; do
          mkdir -p "$1/$module/$(dirname "$file")"
          cat "$module_directory/$file" >"$1/$module/$file" # cp would keep the module cache's read-only mode
        done
    done
}

mkdir "$work_directory/output"
for target in "${targets[@]}"; do
  os=${target%/*} arch=${target#*/}
  echo "Building $target"
  stage=$work_directory/$os-$arch/sticker-bot
  mkdir -p "$stage/deploy"
  run_go_for_target build -ldflags '-s -w' -o "$stage/" .
  version=$(go version -m "$stage"/sticker-bot* | awk '$1 == "mod" { print substr($3, 2) }')
  cp -R LICENSE ./*.md .env.example docs "$stage/"
  cp deploy/NOTICE deploy/Caddyfile deploy/sticker-bot.service "$stage/deploy/"
  copy_licenses "$stage/licenses"

  name=$work_directory/output/sticker-bot_${version}_${os}_$arch
  if [[ $os == windows ]]; then
    (cd "$stage/.." && zip -qr "$name.zip" sticker-bot)
  else
    tar -czf "$name.tar.gz" -C "$stage/.." --owner=0 --group=0 sticker-bot
  fi
  if [[ $os == linux ]]; then
    cp -R deploy/debian "$stage/../"
    sed 's|/usr/local/bin/|/usr/bin/|' deploy/sticker-bot.service >"$stage/../debian/sticker-bot.service"
    mv "$stage/sticker-bot" "$stage/../debian/"
    rm "$stage/deploy/sticker-bot.service"
    (cd "$stage/../debian" && VERSION=$version ARCH=$arch go run "$nfpm" package --packager deb --target "$name.deb" >/dev/null)
  fi
done

cd "$work_directory/output"
shasum -a 256 sticker-bot_* >SHA256SUMS
cp ./* "$output_directory/"
echo "Wrote to $output_directory:"
ls
