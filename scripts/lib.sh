# shellcheck shell=bash
# Shared by the scripts in this directory; source it.

set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034 # for the scripts that source this
scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${JVMSIGHT_CACHE:-/var/tmp/jvmsight-cache}

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

# cached NAME COMMAND... prints the path of the cache entry NAME. Unless the
# entry is complete, it first runs COMMAND with that path as the last argument.
cached() (
	local entry=$cache/$1
	shift
	mkdir -p "$cache"
	# What the cache holds is run as root, and anyone can create it in /var/tmp.
	[[ -O $cache ]] || die "$cache belongs to another user: set JVMSIGHT_CACHE to a directory of your own"
	exec 9>"$entry.lock"
	flock 9
	if [[ ! -e $entry/.complete ]]; then
		say "preparing ${entry##*/}"
		rm -rf "$entry"
		"$@" "$entry" >&2
		touch "$entry/.complete"
	fi
	echo "$entry"
)

# conda_create ARGUMENT... DIRECTORY installs conda-forge packages.
conda_create() {
	command -v micromamba >/dev/null ||
		die "micromamba is not on PATH: it is one static binary, see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
	micromamba create --yes --quiet --root-prefix "$cache/mamba" \
		--override-channels --channel conda-forge --prefix "${*: -1}" "${@:1:$#-1}"
}

# host_arch prints this machine's architecture as Debian and Go name it.
host_arch() { dpkg --print-architecture; }
