//! The working tree against a git revision.

use std::fs;

use super::{FAST, assert_says, commit, git, group, is_clean, verdicts};
use crate::support::{Sandbox, run};

const SUITE: &str = include_str!("../../../examples/index/twinbench.toml");
const SCHEMA: &str = include_str!("../../../examples/index/schema.sql");

#[test]
fn dropping_the_examples_index_fails_the_gate_and_the_repository_is_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("db é/twinbench.toml", SUITE);
    sandbox.write("db é/schema.sql", SCHEMA);
    commit(&sandbox);
    let (without_index, _) = SCHEMA.split_once("CREATE INDEX").unwrap();
    sandbox.write("db é/schema.sql", without_index);
    sandbox.write("staged", "");
    git(&sandbox, &["add", "staged"]);
    let state = || {
        let index = fs::read(sandbox.path().join(".git/index")).unwrap();
        let status = git(&sandbox, &["--no-optional-locks", "status", "--short"]);
        (index, status, git(&sandbox, &["worktree", "list"]))
    };
    let before = state();

    let mut command = sandbox.twinbench();
    command.current_dir(sandbox.path().join("db é"));
    let ran = run(command.args(["gate", "--base", "HEAD", "--json"])).exits(1);
    let record = ran.json();
    assert_eq!(verdicts(&record), [("shop", "regressed")]);
    assert_says(&ran.stderr, "shop: setup: CREATE INDEX orders_by_customer");
    let head = git(&sandbox, &["rev-parse", "HEAD"]);
    assert_eq!(record["gate"]["base_git"]["commit"], head.trim());
    assert!(state() == before && is_clean(&sandbox));
}

#[test]
fn a_base_without_the_suite_passes_with_a_notice_whole_or_in_shards() {
    let sandbox = Sandbox::new();
    sandbox.write("README", "");
    commit(&sandbox);
    sandbox.write("twinbench.toml", group("a", FAST));
    let gate = ["gate", "--base", "HEAD", "--strict", "--json"];
    let whole = sandbox.run(&gate).exits(0).json();
    for shard in ["1/2", "2/2"] {
        let args = [&gate[..], &["--shard", shard]].concat();
        sandbox.run(&args).exits(0);
    }
    let merged = sandbox.run(&["merge", ".twinbench", "--json"]).exits(0);
    for record in [whole, merged.json()] {
        assert_eq!(verdicts(&record), [("a", "new")]);
        let notice = record["gate"]["notice"].as_str().unwrap();
        assert_says(notice, "HEAD has no twinbench.toml");
    }
}
