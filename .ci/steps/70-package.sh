# Packages the crates, installs the command from the packages and from a git URL, and verifies both.
. .ci/reuse.sh

crates=(warpsync warpsync-build warpsync-kernels warpsync-macros warpsync-module warpsync-shipped warpsync-sim)
# Installing from the packages compiles them all, which is what `--no-verify` leaves out.
cargo package --quiet --no-verify --allow-dirty --target-dir "$work/packed" "${crates[@]/#/--package=}"
mkdir "$work/crates"
for crate in "${crates[@]}"; do
    mkdir "$work/crates/$crate"
    tar -xmzf "$work/packed/package/$crate"-[0-9]*.crate -C "$work/crates/$crate" --strip-components=1
    for file in README.md LICENSE-MIT LICENSE-APACHE; do
        test -s "$work/crates/$crate/$file" || fail "the package of $crate has no $file"
    done
done
patches=()
for crate in "${crates[@]:1}"; do
    patches+=(--config "patch.crates-io.$crate.path='$work/crates/$crate'")
done

# A repository of the working tree, so that what is tested is not an earlier commit.
git init --quiet "$work/repository"
git --git-dir "$work/repository/.git" --work-tree . add --all
git -C "$work/repository" -c user.name=ci -c user.email=ci@localhost commit --quiet --message snapshot
url="file://${work// /%20}/repository"

"$(built_command)" ptx --out "$work/expected"

# Cargo takes it that a git checkout never changes, and would install the build of an earlier run.
cargo clean --quiet --release --target-dir "$outside_target" "${crates[@]/#/--package=}"

cd "$work"
on_stock_rust cargo install --quiet --root from-packages --path crates/warpsync "${patches[@]}"
on_stock_rust cargo install --quiet --root from-git --locked --git "$url" warpsync
for root in from-packages from-git; do
    "$root/bin/warpsync" verify
    "$root/bin/warpsync" ptx --out "$root/ptx"
    cmp "$root/ptx/warpsync.ptx" expected/warpsync.ptx
done

from-packages/bin/warpsync new packaged
(cd packaged && on_stock_rust cargo test --quiet "${patches[@]}" \
    --config "patch.crates-io.warpsync.path='$work/crates/warpsync'")
from-git/bin/warpsync new cloned --git "$url"
(cd cloned && on_stock_rust cargo check --quiet --all-targets)
