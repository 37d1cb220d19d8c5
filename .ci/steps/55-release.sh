# A program written against the release still works: the Rust API, the C headers, the cargo features
# and the command. And no files import each other in a circle. It follows the lints, whose builds
# it reuses.
. .ci/reuse.sh

WARPSYNC_COMMAND=$(built_command) cargo test --locked --no-fail-fast --package warpsync-release-tests
