//! A gate in parts, and `twinbench merge`.

use std::fs;

use super::{FAST, SLOW, assert_says, gate, group, sides, verdicts};
use crate::support::run;

#[test]
fn only_all_the_shards_together_give_a_verdict() {
    let tuned = group("b", FAST) + "args = [\"--hz\", \"20\"]\n";
    let base = [group("a", FAST), tuned, group("c", FAST)];
    let sandbox = sides(&base.concat(), &(group("a", FAST) + &group("b", SLOW)));
    let summary = sandbox.write("summary.md", "");
    let told = |args: &str| {
        let mut command = sandbox.twinbench();
        command.env("GITHUB_STEP_SUMMARY", &summary);
        run(command.args(args.split(' ')))
    };
    assert_says(&told("merge .").exits(3).stderr, "every shard is missing");
    told("gate --base base.toml --shard 2/2 --out parts/2").exits(0);
    assert_says(&told("merge parts").exits(3).stderr, "missing shard 1/2");
    assert_eq!(fs::read_to_string(&summary).unwrap(), "");
    told("gate --base base.toml --shard 1/2 --out parts/1").exits(0);

    let record = told("merge parts --json").exits(1).json();
    let expected = [("a", "unchanged"), ("b", "regressed"), ("c", "removed")];
    assert_eq!(verdicts(&record), expected);
    assert_says(&fs::read_to_string(&summary).unwrap(), "regressed");

    let base_server = record["cases"][1]["gate"]["base"]["server"]
        .as_str()
        .unwrap();
    assert_eq!(
        record["gate"]["base_servers"][base_server]["settings"]["hz"],
        "20"
    );

    told("merge parts --accept ^a/").exits(1);
    told("merge parts --accept=").exits(1);
    let accepted = told("merge parts --accept ^b/ --json").exits(0).json();
    assert_eq!(accepted["cases"][1]["gate"]["accepted"], true);
    told("merge parts --accept ^b/ --strict").exits(1);

    gate(&sandbox, &["^c/", "--shard", "1/2", "--out", "other"]).exits(0);
    assert_says(&told("merge parts/2 other").exits(2).stderr, "different");
    gate(&sandbox, &["^c/", "--shard", "1/2", "--out", "other"]).exits(0);
    assert_says(&told("merge other").exits(2).stderr, "measured twice");
}
