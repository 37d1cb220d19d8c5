//! The cargo features that the release documents.

use serde_json::{Value, json};

use crate::{assert_nothing_lost, metadata};

/// A package, a feature, and what it must still turn on.
const FEATURES: [(&str, &str, Option<&str>); 7] = [
    ("warpsync", "default", Some("verify")),
    ("warpsync", "rust-cuda", Some("cuda")),
    ("warpsync-build", "rust-cuda", None),
    ("warpsync", "cuda", None),
    ("warpsync-kernels", "default", Some("sim")),
    ("warpsync-kernels", "sim", None),
    ("warpsync", "cli", None),
];

fn package<'a>(metadata: &'a mut Value, name: &str) -> &'a mut Value {
    let mut packages = metadata["packages"].as_array_mut().unwrap().iter_mut();
    packages.find(|package| package["name"] == name).unwrap()
}

fn lost(metadata: &mut Value) -> Vec<String> {
    let mut gone = Vec::new();
    for (name, feature, implied) in FEATURES {
        let turns_on = package(metadata, name)["features"][feature].as_array();
        if !turns_on.is_some_and(|list| implied.is_none_or(|it| list.contains(&it.into()))) {
            gone.push(format!("{name}/{feature}"));
        }
    }
    let host = &*package(metadata, "warpsync");
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let defaults = list(&host["features"]["default"]);
    let is_installed = list(&host["targets"]).iter().any(|target| {
        (&target["name"], &target["kind"]) == (&json!("warpsync"), &json!(["bin"]))
            && list(&target["required-features"]).iter().all(|it| defaults.contains(it))
    });
    if !is_installed {
        gone.push("the command, from a plain `cargo install`".into());
    }
    gone
}

#[test]
fn every_released_feature_resolves() {
    assert_nothing_lost(&lost(&mut metadata()));
}

#[test]
fn a_lost_feature_or_default_is_noticed() {
    let mut metadata = metadata();
    package(&mut metadata, "warpsync")["features"]["cuda"].take();
    package(&mut metadata, "warpsync-kernels")["features"]["default"] = json!([]);
    assert_eq!(lost(&mut metadata), ["warpsync/cuda", "warpsync-kernels/default"]);
}
