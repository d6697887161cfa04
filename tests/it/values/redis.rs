use std::collections::{BTreeMap, BTreeSet};

use redis::Commands;

use super::{AWKWARD, awkward_lines, group, run_on};
use crate::support::{Sandbox, TestServer, case};

const OPS: &str = r#"
[redis]
disposable = true

[op.texts]
values.row = { file = "texts.jsonl" }
run = "SET text:${row.n} <${row.text}>"

[op.order]
values.user = { keys = 3 }
values.colour = { from = "SMEMBERS colours" }
values.serial = { after = 100 }
run = [
    { run = "INCR next_order", as = "id" },
    "HSET order:${id} user ${user} colour ${colour} serial ${serial}",
    { run = "HGET order:${id} colour", as = "again" },
    "HSET order:${id} again ${again}",
]

[op.many]
values.row = { file = "lists.jsonl" }
run = ["MSET pair:${row.keys} ${row.values} last ${row.count}", "SADD members ${row.keys}"]

[op.blob]
run = "RPUSH blobs ${payload}"

[op.all]
mix = { texts = 4, order = 2, many = 1, blob = 1 }
"#;

const LISTS: &str = r#"{"keys": ["a", "b"], "values": [1.50, {"hex": "00ff"}], "count": 2}
{"keys": "c", "values": ["x y"], "count": 1}"#;

#[test]
fn values_and_replies_reach_the_server_as_they_are_through_each_driver() {
    let (sandbox, server) = (Sandbox::new(), TestServer::redis(&[]));
    sandbox.write("texts.jsonl", awkward_lines());
    sandbox.write("lists.jsonl", LISTS);
    let conn = &mut server.redis_connection();
    for driver in ["wire", "redis-rs"] {
        let () = conn.flushall().unwrap();
        let () = conn.sadd("colours", &["red", "sea green"]).unwrap();
        let keys =
            format!("ops = \"all\"\npayload = \"5-20\"\noperations = 1500\ndriver = {driver:?}");
        sandbox.suite(&(OPS.to_owned() + &group("redis", "g", &keys)));
        run_on(&sandbox, "redis", &server);

        for (n, text) in AWKWARD.iter().enumerate() {
            assert_eq!(conn.get(format!("text:{n}")), Ok(format!("<{text}>")));
        }
        let count: u64 = conn.get("next_order").unwrap();
        let (mut seen, mut serials) = (BTreeSet::new(), BTreeSet::new());
        for id in 1..=count {
            let order: BTreeMap<String, String> = conn.hgetall(format!("order:{id}")).unwrap();
            assert_eq!(order["again"], order["colour"]);
            seen.extend([order["user"].clone(), order["colour"].clone()]);
            assert!(serials.insert(order["serial"].parse::<u64>().unwrap()));
        }
        let users = (1..=3).map(|it| format!("{it:012}"));
        assert_eq!(
            seen,
            users.chain(["red".into(), "sea green".into()]).collect()
        );
        assert_eq!(serials.first(), Some(&101));
        let pairs: Vec<Vec<u8>> = conn.mget(&["pair:a", "pair:b", "pair:c"]).unwrap();
        assert_eq!(pairs, [&b"1.50"[..], b"\0\xff", b"x y"]);
        assert_eq!(conn.scard("members"), Ok(3));
        let blobs: Vec<Vec<u8>> = conn.lrange("blobs", 0, -1).unwrap();
        assert!(
            BTreeSet::from_iter(blobs.iter().map(Vec::len))
                .into_iter()
                .eq(5..=20)
        );
    }
}

#[test]
fn built_in_operations_of_both_stores_take_a_range_of_payloads() {
    let sandbox = Sandbox::new();
    let keys = "ops = [\"point_read\", \"batch_read\", \"ycsb_a\"]\nkeys = 2000\npayload = [\"200-8000\", 100]";
    let quick = "[mysql]\nargs = [\"--skip-log-bin\", \"--innodb-flush-log-at-trx-commit=0\"]\n";
    sandbox.suite(&(quick.to_owned() + &["redis", "mysql"].map(|it| group(it, it, keys)).concat()));
    let record = sandbox.run(&["run", "--json"]).exits(0).json();
    for (store, counter) in [("redis", "bytes"), ("mysql", "bytes_sent")] {
        let sent = |id: &str| {
            case(&record, &format!("{store}/{id}"))["work"][counter]
                .as_f64()
                .unwrap()
        };
        let more = (sent("batch_read/4100") - sent("batch_read/100")) / 10.0;
        assert!((3600.0..4400.0).contains(&more), "{store} {more}");
    }
}

#[test]
fn a_set_up_script_with_a_payload_refuses_a_range_of_them() {
    let sandbox = Sandbox::new();
    let keys = "op = 'set'\nsetup = 'setup.redis'\npayload = [100, '5-20']";
    sandbox.suite(&group("redis", "g", keys));
    sandbox.write("setup.redis", "SET a b");
    sandbox.run(&["list"]).exits(0);
    sandbox.write("setup.redis", "SET a ${payload}");
    let said = sandbox.run(&["list"]).exits(2).stderr;
    assert!(said.contains("takes only one size"), "{said}");
}
