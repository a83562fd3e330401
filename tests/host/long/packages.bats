# SPDX-License-Identifier: GPL-2.0-only

@test "make deb builds four packages with no lintian error" {
	make -s -C "$ROOT" deb
	for package in flashnet-dkms flashnet-tools libflashnet1 libflashnet-dev; do
		compgen -G "$ROOT/build/deb/${package}_*.deb"
	done
	lintian --fail-on error "$ROOT"/build/deb/*.changes
}
