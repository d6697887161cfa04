//! Named values in operations, checked by what the servers received.

mod mysql;
mod redis;
mod refusals;

use serde_json::Value;

use crate::support::{Sandbox, TestServer, run};

/// Runs the sandbox's suite on `server`, which keeps what the operations wrote.
fn run_on(sandbox: &Sandbox, store: &str, server: &TestServer) -> Value {
    let mut command = sandbox.twinbench();
    command.args(["run", "--json"]);
    let url = format!("TWINBENCH_{}_URL", store.to_uppercase());
    run(command.env(url, &server.url)).exits(0).json()
}

fn group(store: &str, name: &str, keys: &str) -> String {
    format!("[[group]]\nname = \"{name}\"\nstore = \"{store}\"\nclients = 2\n{keys}\n")
}

/// Text that would end a string, a statement or a command if it were pasted.
const AWKWARD: [&str; 8] = [
    "it's",
    "\\'; DROP TABLE texts; -- ",
    "ends with \\",
    "\"?\" :name ${key} %",
    "two\r\nlines\0",
    "",
    "007",
    "日本語 🦀",
];

/// A values file with each of [`AWKWARD`] as the field `text`, and its index as `n`.
fn awkward_lines() -> String {
    let line = |(n, text)| format!("{}\n", serde_json::json!({ "n": n, "text": text }));
    AWKWARD.iter().enumerate().map(line).collect()
}
