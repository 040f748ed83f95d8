# shellcheck shell=bash
# Downloads packages of any Debian suite and architecture, without root and
# without touching the machine's own apt state; source it.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

debian_mirror() {
	local mirror=${JVMSIGHT_DEBIAN_MIRROR:-}
	if [[ -z $mirror ]]; then
		# shellcheck disable=SC2016 # apt expands the format
		mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	fi
	[[ -n $mirror ]] ||
		die "apt knows no Debian mirror: on Debian run apt-get update, elsewhere set JVMSIGHT_DEBIAN_MIRROR to the URL of one"
	echo "$mirror"
}

# debian_index SUITE ARCH DIRECTORY makes DIRECTORY an apt root with fresh lists.
debian_index() {
	local suite=$1 arch=$2 state=$3 mirror
	"$scripts/need" "$debian_keyring=debian-archive-keyring"
	mirror=$(debian_mirror)
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	echo "deb [signed-by=$debian_keyring] $mirror $suite main" >"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Cache "$state";
		Dir::State "$state";
		Dir::State::status "$state/status";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "/dev/null";
	END
	APT_CONFIG=$state/apt.conf apt-get -qq --error-on=any update
}

# debian_apt SUITE ARCH COMMAND... runs an apt tool against that suite.
debian_apt() {
	local name=apt-$1-$2 state
	# A mirror drops superseded packages, so old lists lead nowhere.
	find "$cache/$name/.complete" -mmin +720 -delete 2>/dev/null || true
	state=$(cached "$name" debian_index "$1" "$2")
	APT_CONFIG=$state/apt.conf "${@:3}"
}

# debian_unpack SUITE ARCH DIRECTORY PACKAGE... unpacks exactly those packages,
# with no dependencies and no maintainer scripts.
debian_unpack() {
	local suite=$1 arch=$2 root=$3 deb
	mkdir -p "$root/.debs"
	(cd "$root/.debs" && debian_apt "$suite" "$arch" apt-get -qq download "${@:4}")
	for deb in "$root"/.debs/*.deb; do
		dpkg-deb --extract "$deb" "$root"
	done
	rm -r "$root/.debs"
}

# debian_jdk VERSION ARCH DIRECTORY [SUITE] unpacks the JDK of SUITE, or of trixie,
# with the libraries that it needs. Its home is DIRECTORY/jdk.
debian_jdk() {
	local version=$1 arch=$2 root=$3 suite=${4:-trixie} link
	debian_unpack "$suite" "$arch" "$root" "openjdk-$version"-{jre,jdk}-headless \
		libc6 libgcc-s1 libstdc++6 zlib1g
	# Links into /etc must stay inside the directory.
	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
	ln -s "usr/lib/jvm/java-$version-openjdk-$arch" "$root/jdk"
	ln -s usr/lib "$root/lib"
}
