//! What a suite may say about a cache.

use super::group;
use crate::gate::assert_says;
use crate::support::Sandbox;

#[test]
fn each_op_and_list_value_is_a_question_that_a_filter_selects() {
    let sandbox = Sandbox::new();
    let keys = "ops = ['cache_aside', 'ycsb_b']\nclients = [1, 8]\nhit_rate = ['0 %', '95%']";
    sandbox.write(
        "twinbench.toml",
        group("g", keys).replace("redis+mysql", "MySQL + Redis"),
    );
    let listed = sandbox.run(&["list", "aside"]).exits(0).stdout;
    assert_eq!(listed, "g/cache_aside/1\ng/cache_aside/8\n");
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sizing/cache.toml");
    for suite in ["cache", example] {
        sandbox.run(&["list", "--suite", suite]).exits(0);
    }
}

#[test]
fn what_cannot_be_measured_is_refused_with_its_reason() {
    let sandbox = Sandbox::new();
    let aside = |keys: &str| group("g", &format!("op = 'cache_aside'\n{keys}"));
    let compare = |keys: &str| format!("[[compare]]\nname = 'c'\n{keys}");
    for (suite, reason) in [
        (aside("hit_rate = 0.9"), "write it like \"5%\""),
        (aside("hit_rate = '101%'"), "past the limit of 100%"),
        (aside("hit_rate = ['9%', '9.0%']"), "has 9.0% twice"),
        (
            aside("hit_rate = '99%'\nwrites = '5%'"),
            "cannot be above 95%",
        ),
        (
            aside("hit_rate = '9%'\nmaxmemory = '9MiB'"),
            "decides the hit rate",
        ),
        (aside("depth = 10"), "one request at a time"),
        (aside("args = '--hz 5'"), "put it in [redis] or [mysql]"),
        (aside("hitrate = '9%'"), "hit_rate"),
        (
            aside("maxmemory = '9MiB'\n[redis]\nurl = 'redis://127.0.0.1:1'"),
            "never changes",
        ),
        (
            aside("").replace("redis+mysql", "mysql"),
            "it is an op for redis+mysql",
        ),
        (
            aside("").replace("redis+mysql", "redis+msql"),
            "redis+mysql",
        ),
        (
            group("g", "op = 'point_read'\nwrites = '5%'"),
            "only cache_aside",
        ),
        (group("g", "op = 'point_write'"), "no read to cache"),
        (
            group("g", "op = 'oltp_read_only'"),
            "cannot stand behind a cache",
        ),
        (compare("op = 'point_read'\nhit_rate = '9%'"), "is only for"),
        (
            compare("store = 'redis+mysql'\nop = 'cache_aside'\nhit_rate = ['1%', '2%']"),
            "one case a side",
        ),
    ] {
        sandbox.write("twinbench.toml", suite);
        assert_says(&sandbox.run(&["list"]).exits(2).stderr, reason);
    }
}
