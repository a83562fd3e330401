# SPDX-License-Identifier: GPL-2.0-only
# Each way to install the Python package, from a copy of the checkout, with Debian's tools alone.

bats_require_minimum_version 1.5.0

setup() {
	unset PYTHONPATH
	export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1
	cd "$BATS_TEST_TMPDIR" || return
	mkdir tree
	tar -c -C "$ROOT" --exclude=./build --exclude=./.git --exclude=./flashnet.ko . | tar -x -C tree
	/usr/bin/python3 -m venv --system-site-packages --without-pip venv
}

pip() {
	venv/bin/python -m pip --quiet "$@"
}

# refusal [OPTION]: prints why a port on which nothing listens cannot be listed.
refusal() {
	venv/bin/python -c "import fsspec
try:
    fsspec.filesystem('flashnet', ${1-}).ls('127.0.0.1:1')
except OSError as error:
    print(error)"
}

works_without_the_tree() {
	rm -rf tree
	[[ $(refusal) == *'Connection refused'* ]]
	[[ $(ldd venv/lib/*/site-packages/flashnet/*.so | grep -o 'lib[a-z]*\.so' | sort -u | xargs) == \
	   'libc.so libcrypto.so libisal.so libssl.so' ]]
}

# without_header NAME COMMAND...: the compiler fails on that header, as if it were missing.
without_header() {
	mkdir -p "hidden/$(dirname "$1")"
	echo '#error missing' >"hidden/$1"
	CC="gcc -I$PWD/hidden" "${@:2}"
}

@test "pip installs a checkout, and writes nothing there but in build/python" {
	find tree | sort >before
	pip install --no-build-isolation ./tree
	find tree ! -path tree/build ! -path 'tree/build/python*' | sort | diff before -
	works_without_the_tree
}

@test "pip installs a git URL" {
	git -C tree init -q
	git -C tree add .
	git -C tree -c user.name=test -c user.email=test@example.org commit -qm test
	pip install --no-build-isolation "git+file://$PWD/tree"
	works_without_the_tree
}

@test "a source distribution gives a wheel, which refuses verbs without the RDMA libraries" {
	env -C tree ../venv/bin/python -c 'import setuptools.build_meta as b; b.build_sdist("..")'
	pip wheel --no-build-isolation flashnet-*.tar.gz
	pip install flashnet-*-cp311-abi3-*.whl
	works_without_the_tree
	mkdir broken
	touch broken/librdmacm.so.1
	[[ $(LD_LIBRARY_PATH=broken refusal 'transport="verbs"') == *'needs librdmacm'* ]]
}

@test "without the RDMA headers it builds, and refuses verbs" {
	without_header rdma/rdma_cma.h pip install --no-build-isolation ./tree
	works_without_the_tree
	[[ $(refusal 'transport="verbs"') == *'built without RDMA'* ]]
	[[ $(refusal 'transport="rdma"') == *'built without RDMA'* ]]
}

@test "a missing compiler or header is named" {
	CC=no-such-compiler run -1 pip install --no-build-isolation ./tree
	[[ $output == *'needs a C compiler'* ]]
	run -1 without_header Python.h pip install --no-build-isolation ./tree
	[[ $output == *'install python3-dev'* ]]
}
