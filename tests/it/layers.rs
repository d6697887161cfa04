//! The source keeps to the layers of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Each may import only those before it.
const LAYERS: [&str; 13] = [
    "base", "model", "load", "servers", "stores", "suite", "measure", "import", "history",
    "report", "cli", "bench", "seed",
];

/// The stores' folders, their list, the compatible commands, the comparison, the cache and the public library.
const MAY_NAME_A_STORE: [&str; 16] = [
    "stores::redis",
    "stores::mysql",
    "stores::cache",
    "suite::cache",
    "model::store",
    "import::redis",
    "import::mysql",
    "import::mod",
    "cli::compat",
    "measure::versus",
    "suite::compare",
    "model::record::comparison",
    "bench",
    "seed",
    "stores::mod",
    "cli::mod",
];

/// Each module's code, without tests, comments and strings. A folder's own file ends in `::mod`.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let noise =
        Regex::new(r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|'(\\.|[^'\\])'|"(\\.|[^"\\])*""##).unwrap();
    let (mut folders, mut modules) = (vec![root.clone()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
            if path.is_dir() {
                folders.push(path);
            } else if let Some(name) = name.strip_suffix(".rs").filter(|it| !it.contains("tests")) {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                modules.insert(
                    name.replace('/', "::"),
                    noise.replace_all(code, "").into_owned(),
                );
            }
        }
    }
    modules.retain(|name, _| !["lib", "main"].contains(&name.as_str()));
    modules
}

/// Matches a path that begins with one of `starts`.
fn path_from(starts: &str) -> Regex {
    Regex::new(&format!(r"\b((?:{starts})(?:::\w+)*)(?:::\{{([^}}]*)\}})?")).unwrap()
}

/// Each `path` in `code`, with one level of braces expanded.
fn paths(code: &str, path: &Regex) -> Vec<Vec<String>> {
    let expand = |found: regex::Captures| {
        let ends = found.get(2).map_or("", |it| it.as_str()).split(',');
        let whole = |end: &str| format!("{}::{}", &found[1], end.trim());
        ends.map(|end| {
            whole(end)
                .split("::")
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect()
        })
        .collect::<Vec<_>>()
    };
    path.captures_iter(code).flat_map(expand).collect()
}

/// Who imports whom. An import between two folders counts as one between those folders, and a
/// folder's own file is part of each module inside it.
fn imports() -> BTreeSet<(String, String)> {
    let (modules, mut imports) = (modules(), BTreeSet::new());
    let exists =
        |name: &str| modules.contains_key(name) || modules.contains_key(&format!("{name}::mod"));
    let (any, own) = (
        path_from(r"\w+"),
        path_from(r"crate::\w+|super::\w+|super\b"),
    );
    let mut reexports = BTreeMap::new();
    for (name, code) in &modules {
        let uses = code.split(';').filter_map(|it| it.split_once(") use "));
        for path in uses.flat_map(|(_, it)| paths(it, &any)) {
            let key = format!(
                "{}::{}",
                name.trim_end_matches("::mod"),
                path.last().unwrap()
            );
            reexports.insert(key, path[0].clone());
        }
    }
    for (name, code) in &modules {
        let from: Vec<_> = name.trim_end_matches("::mod").split("::").collect();
        for path in paths(code, &own) {
            let mut to = if path[0] == "crate" {
                Vec::new()
            } else {
                from.clone()
            };
            for part in path.iter().filter(|it| *it != "crate") {
                let whole = [&to[..], &[part]].concat().join("::");
                if part == "super" {
                    to.pop();
                } else if exists(&whole) {
                    to.push(part);
                } else {
                    to.extend(reexports.get(&whole).map(String::as_str));
                    break;
                }
            }
            if let Some(at) = from.iter().zip(&to).position(|(a, b)| a != b) {
                imports.insert((from[..=at].join("::"), to[..=at].join("::")));
            }
        }
    }
    imports
}

#[test]
fn no_import_runs_against_the_layers() {
    let rank = |name: &str| LAYERS.iter().position(|it| *it == name).expect(name);
    let mut between_layers = imports();
    between_layers.retain(|(from, _)| !from.contains("::"));
    assert!(between_layers.contains(&("report".into(), "history".into())));
    between_layers.retain(|(from, to)| rank(from) < rank(to));
    assert_eq!(between_layers, BTreeSet::new());
}

#[test]
fn no_modules_import_each_other() {
    let mut imports = imports();
    assert!(imports.contains(&("load::workload".into(), "load::tally".into())));
    // What is left after peeling off both ends again and again lies on a cycle.
    for _ in 0..imports.len() {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
    }
    assert_eq!(imports, BTreeSet::new());
}

#[test]
fn only_a_stores_own_folder_names_it() {
    let store = Regex::new(r"(?i)\w*(redis|mysql|mariadb|valkey)\w*").unwrap();
    let mut named = modules();
    named.retain(|_, code| store.is_match(code));
    assert!(named.contains_key("stores::redis::wire"));
    named.retain(|name, _| !MAY_NAME_A_STORE.iter().any(|it| name.starts_with(it)));
    assert_eq!(Vec::from_iter(named.keys()), [""; 0]);
}
