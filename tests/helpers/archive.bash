# The portable archive, and a root that has nothing but glibc 2.28.
# shellcheck shell=bash

# shellcheck source=SCRIPTDIR/../helpers/lab.bash
source "${BASH_SOURCE[0]%/*}/lab.bash"

portable=$top/build-portable

# Sets $archive. $GPUFENCE_ARCHIVE may name one that is built already, such as the one to be released.
build_archive() {
    [[ $(uname -m) == x86_64 ]] || skip 'it needs x86-64'
    command -v micromamba >/dev/null || skip 'it needs micromamba'
    "$top/scripts/install-packages" portable
    archive=${GPUFENCE_ARCHIVE:-$("$top/scripts/package" --portable "$BATS_FILE_TMPDIR/dist")}
    export archive
    "$top/scripts/build" --portable tests/{libnvidia-ml.so.1,libnss_standin.so.2,old-kernel}
}

# unpack FOLDER
unpack() {
    mkdir -p "$1"
    tar -C "$1" --strip-components 1 -xf "$archive"
}

# make_root FOLDER: it has no shell, and no library but glibc's. The archive is in "/opt/my tools".
make_root() {
    local sysroot=$portable/toolchain/conda/x86_64-conda-linux-gnu/sysroot
    mkdir -p "$1"/{bin,dev,etc,proc,run,sys,usr/lib/locale}
    cp -a "$sysroot/lib64" "$1"
    cp -a "$sysroot/usr/lib/locale/C.utf8" "$1/usr/lib/locale"
    unpack "$1/opt/my tools"
    ln -s '/opt/my tools/bin/gpufence' "$1/bin"
    chmod -R a+rX "$1"
}
