#!/bin/sh
# Stands for the rustc of the toolchain in ../real, and for two crates has the last word on its flags.
case $CARGO_PKG_NAME in
threaded) set -- "$@" -Zmir-enable-passes=+JumpThreading ;;
optimized-early)
    for flag; do
        shift
        [ "$flag" = -Cno-prepopulate-passes ] || set -- "$@" "$flag"
    done
    ;;
esac
exec "${0%/*}/../real/bin/rustc" "$@"
