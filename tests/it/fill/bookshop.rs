//! The gate on the example bookshop, with the three pull requests that its suite suggests.

use crate::gate::assert_says;
use crate::support::{Sandbox, case, succeed};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop");

#[test]
fn a_dropped_index_two_more_indexes_and_a_longer_page_each_fail_the_gate() {
    let sandbox = Sandbox::new();
    for side in ["base", "candidate"] {
        succeed(sandbox.command("cp").args(["-R", EXAMPLE, side]));
    }
    let suite = std::fs::read_to_string(format!("{EXAMPLE}/twinbench.toml")).unwrap();
    // Many checkouts in a block and no sampling of pages behind them give steady counters. The gate
    // ends at its verdicts, so only a busy machine uses much of the budget.
    let steady = "clients = 1\njudge = ['work']\nthreshold = { work = '5%' }\n\
                  args = ['--skip-log-bin', '--innodb-flush-log-at-trx-commit=2', \
                  '--innodb-stats-auto-recalc=OFF']";
    let suite = suite.replace("clients = 4", steady);
    sandbox.write("base/twinbench.toml", &suite);
    // Each change bears on one operation only, so one gate can judge all three.
    let longer = suite.replace("LIMIT 50", "LIMIT 60");
    sandbox.write("candidate/twinbench.toml", longer);
    sandbox.write(
        "candidate/migrations/V10__drop.sql",
        "DROP INDEX by_email ON customers;",
    );
    sandbox.write(
        "candidate/migrations/V4__index_items.sql",
        "ALTER TABLE order_items ADD KEY by_quantity (quantity), ADD KEY by_price (price);",
    );
    let args =
        "gate --suite candidate/twinbench.toml --base base/twinbench.toml --budget 5m --json";
    let ran = sandbox.run(&Vec::from_iter(args.split(' '))).exits(1);
    let record = ran.json();
    for (op, reason) in [
        (
            "browse",
            "sign_in reads 5,000 rows in place of 1: the plan no longer uses the index by_email",
        ),
        ("checkout", "by_quantity"),
        ("category_page", "reads 60 rows in place of 50"),
    ] {
        let case = case(&record, &format!("bookshop/{op}"));
        assert_eq!(case["verdict"], "regressed", "{op}: {}", ran.stderr);
        assert_says(&case["why"].to_string(), reason);
    }
    for migration in ["V10__drop.sql (added)", "V4__index_items.sql (added)"] {
        assert_says(&ran.stderr, migration);
    }
    assert!(!ran.stderr.contains("V2__orders.sql"), "{}", ran.stderr);
}
