# SPDX-License-Identifier: GPL-2.0-only

@test "make deb builds five packages with no lintian error" {
	make -s -C "$ROOT" deb
	for package in flashnet-dkms flashnet-tools libflashnet1 libflashnet-dev python3-flashnet; do
		compgen -G "$ROOT/build/deb/${package}_*.deb"
	done
	lintian --fail-on error "$ROOT"/build/deb/*.changes
	dpkg -x "$ROOT"/build/deb/python3-flashnet_*.deb "$BATS_TEST_TMPDIR"
	PYTHONPATH=$BATS_TEST_TMPDIR/usr/lib/python3/dist-packages /usr/bin/python3 -B \
		-c 'import fsspec; fsspec.filesystem("flashnet")'
}
