//! What a kernel was compiled from, by which a launch knows that its PTX is of the same program.
//!
//! `#[kernel]` gives both sides the same words and numbers: the host in an [`Identity`], and the PTX
//! in the mark [`IDENTITY`]. The numbers are the most threads, the fewest blocks, the number of
//! parameters, four for each parameter, a hash of the kernel's tokens, and one of each type that a
//! generic kernel is given. A parameter's are a hash of its name and kind, the size of its value
//! or of an element, its length, and a hash of its type.

use std::collections::HashMap;

use crate::names::{IDENTITY, ONE_SIDED};

/// The name of a crate whose compiler did not show its arguments, and so its features.
pub const UNKNOWN_CRATE: &str = "?";
/// Features that choose a back end, or only name others.
const ALWAYS_ONE_SIDED: [&str; 3] = ["default", "rust-cuda", "std"];

/// A kernel as the host has it.
pub struct Identity {
    /// The name of its crate, and each feature of that which is on, with commas between them.
    pub origin: &'static str,
    /// The names of its parameters.
    pub parameters: &'static [&'static str],
    /// Its numbers.
    pub numbers: &'static [u64],
}

/// The line by which a module says that no kernel depends on these features.
pub fn one_sided_mark<'a>(features: impl IntoIterator<Item = &'a str>) -> String {
    let features = features.into_iter().filter(|name| !ALWAYS_ONE_SIDED.contains(name));
    features.map(|name| format!("{ONE_SIDED} {}\n", name.as_bytes().escape_ascii())).collect()
}

/// What a module's marks say of its kernels.
pub struct Identities<'a> {
    kernels: HashMap<&'a str, &'a str>,
    one_sided: Vec<&'a str>,
}

impl<'a> Identities<'a> {
    /// It takes any text, and reads only the marks, so that a first launch parses no whole module.
    pub fn of(ptx: &'a str) -> Self {
        let mut found = Self { kernels: HashMap::new(), one_sided: ALWAYS_ONE_SIDED.into() };
        for line in ptx.lines() {
            if let Some(values) = line.strip_prefix(IDENTITY) {
                found.kernels.extend(values.trim().split_once(' '));
            } else if let Some(feature) = line.strip_prefix(ONE_SIDED) {
                found.one_sided.push(feature.trim());
            }
        }
        found
    }

    /// How the module's kernel of this name differs from the host's, and what mends that. One that
    /// has no mark cannot be compared.
    pub fn difference(&self, kernel: &str, host: &Identity) -> Option<String> {
        let mut values = self.kernels.get(kernel)?.split(' ');
        let origin = values.next()?;
        let numbers = Vec::from_iter(values.map_while(|number| number.parse().ok()));
        // Features come first, since they may be the cause of all else.
        self.other_feature(host.origin, origin).or_else(|| {
            let difference = other_number(host, &numbers)?;
            Some(format!("{difference}. Compile the PTX again, from the source that the host has"))
        })
    }

    fn other_feature(&self, host: &str, ptx: &str) -> Option<String> {
        let [host, ptx] = [host, ptx].map(|origin| Vec::from_iter(origin.split(',')));
        let name = host[0];
        // Two crates may hold one file of kernels. Their features have nothing to do with each other.
        if name != ptx[0] || name == UNKNOWN_CRATE {
            return None;
        }
        let (host, ptx) = (&host[1..], &ptx[1..]);
        let only = |on: &[&str], off: &[&str]| {
            let lone = on.iter().filter(|it| !off.contains(it) && !self.one_sided.contains(it));
            Vec::from_iter(lone.map(|it| format!("`{it}`"))).join(", ")
        };
        let sides = [(only(host, ptx), "on the host"), (only(ptx, host), "in the PTX")];
        let sides = sides.iter().filter(|(features, _)| !features.is_empty());
        let sides = Vec::from_iter(sides.map(|(features, side)| format!("{features} only {side}")));
        (!sides.is_empty()).then(|| {
            format!(
                "of its features, the crate `{name}` has {}. A build script sees only those that \
                 its own crate's [dependencies] and [features] enable, so enable them there. If no \
                 kernel depends on one, say so with `Builder::one_sided_feature`",
                sides.join(", and ")
            )
        })
    }
}

fn other_number(host: &Identity, ptx: &[u64]) -> Option<String> {
    let index = (0..host.numbers.len()).find(|&at| host.numbers.get(at) != ptx.get(at))?;
    let Some(there) = ptx.get(index) else { return Some("its mark is cut short".into()) };
    let both = format!("{} on the host and {there} in the PTX", host.numbers[index]);
    let parameter =
        index.checked_sub(3).and_then(|at| Some((host.parameters.get(at / 4)?, at % 4)));
    Some(match (index, parameter) {
        (0, _) => format!("`max_threads` is {both}"),
        (1, _) => format!("`min_blocks` is {both}"),
        (2, _) => format!("the number of parameters is {both}"),
        (_, Some((name, 0))) => format!("the PTX has another parameter in the place of `{name}`"),
        (_, Some((name, 1))) => format!("the size in bytes of what `{name}` holds is {both}"),
        (_, Some((name, 2))) => format!("the length of `{name}` is {both}"),
        (_, Some((name, _))) => format!("what `{name}` holds has another type or other fields"),
        (_, None) => "the kernel's source differs".into(),
    })
}

#[cfg(test)]
mod tests {
    use super::{Identities, Identity, one_sided_mark};

    const HOST: Identity =
        Identity { origin: "k,a,std", parameters: &["tile"], numbers: &[64, 0, 1, 7, 4, 32, 8, 9] };

    fn difference(values: &str) -> String {
        let ptx = format!("// warpsync.identity f {values}\r\n{}", one_sided_mark(["harmless"]));
        Identities::of(&ptx).difference("f", &HOST).unwrap_or_default()
    }

    #[test]
    fn each_difference_is_named() {
        for (values, words) in [
            ("k,b 64 0 1 7 4 16 8 9", "has `a` only on the host, and `b` only in the PTX"),
            ("k,a 32 0 1 7 4 32 8 9", "`max_threads` is 64 on the host and 32 in the PTX"),
            ("k,a 64 2 1 7 4 32 8 9", "`min_blocks` is 0 on the host and 2"),
            ("k,a 64 0 0 9", "parameters is 1 on the host and 0"),
            ("k,a 64 0 1 0 4 32 8 9", "in the place of `tile`"),
            ("k,a 64 0 1 7 8 32 8 9", "`tile` holds is 4 on the host and 8"),
            ("k,a 64 0 1 7 4 16 8 9", "length of `tile` is 32 on the host and 16"),
            ("k,a 64 0 1 7 4 32 0 9", "`tile` holds has another type"),
            ("k,a 64 0 1 7 4 32 8 0", "source differs"),
            ("k,a 64 x", "cut short"),
        ] {
            assert!(difference(values).contains(words), "{values}: {}", difference(values));
        }
    }

    #[test]
    fn what_no_kernel_depends_on_is_no_difference() {
        for origin in ["k,a", "k,default,harmless,a", "other,b"] {
            assert_eq!(difference(&format!("{origin} 64 0 1 7 4 32 8 9")), "");
        }
        assert_eq!(Identities::of(".entry f() {}").difference("f", &HOST), None);
    }
}
