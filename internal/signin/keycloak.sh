#!/usr/bin/env bash
# Prints the folder of a Keycloak that is ready to start, for the tests of sign-in.
# The first call fetches its makers' distribution, and needs Java 17 and Maven.
set -euo pipefail

version=26.7.3
sha256=77657f30b7e90d70f727712ce1c967f430fd6a5e9f458d32d8c6df0635345f47

# The cache is named after this script, so a new version or option gets a new folder.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/credence/keycloak-$(cksum <"$0" | cut -d' ' -f1)
home=$cache/keycloak-$version

if [[ ! -d $home ]]; then
	echo "keycloak: fetching $version into $cache" >&2
	mkdir -p "$cache"
	partial=$(mktemp -d "$cache/partial.XXXXXX")
	trap 'rm -rf "$partial"' EXIT
	cd "$partial"
	mvn -B -q "-Dartifact=org.keycloak:keycloak-quarkus-dist:$version:tar.gz" -DoutputDirectory=. \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy >&2
	archive=keycloak-quarkus-dist-$version.tar.gz
	shasum -a 256 --quiet -c <<<"$sha256  $archive" >&2
	tar -xzf "$archive"
	# Its data stays in memory. Unless told not to, it looks for SSSD on the machine's D-Bus.
	JAVA_OPTS_APPEND=-XX:TieredStopAtLevel=1 "keycloak-$version/bin/kc.sh" build --db=dev-mem --spi-storage--sssd--enabled=false >&2
	[[ -d $home ]] || mv "keycloak-$version" "$cache/"
fi
echo "$home"
