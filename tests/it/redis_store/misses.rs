//! Replies that mean "not there", and keys that are used as numbers.

use crate::support::{Sandbox, case};

const DATA: &str = "SADD online 1 2\nSET text abc EX 999\nHSET user name ada\nZADD rank 1 first\n";

/// Each command, and whether its reply is a miss.
const COMMANDS: [(&str, bool); 12] = [
    ("SISMEMBER online ${key}", true),
    ("SMISMEMBER online 1 3", true),
    ("exists user:${key}", true),
    ("EXPIRE user:${key} 60", true),
    ("DEL user:${key}", true),
    ("TTL absent", true),
    ("TYPE absent", true),
    ("GETRANGE absent 0 9", true),
    ("SMISMEMBER online 1 2", false),
    ("TTL user", false),
    ("HSET user name ada", false),
    ("ZRANK rank first", false),
];

#[test]
fn a_reply_that_means_not_there_is_a_miss_with_a_warning_and_the_case_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("data.redis", DATA);
    let mut suite = "op.any = { run = 'EXISTS absent', expect = 'any' }\n\
                     op.queued = { run = ['EXISTS text', 'HEXISTS user age'], transaction = true }\n"
        .to_owned();
    let mut ops = vec![("any".to_owned(), false), ("queued".to_owned(), true)];
    for (index, (command, misses)) in COMMANDS.into_iter().enumerate() {
        suite += &format!("op.c{index}.run = '{command}'\n");
        ops.push((format!("c{index}"), misses));
    }
    let names: Vec<_> = ops.iter().map(|(name, _)| name).collect();
    for driver in ["wire", "redis-rs"] {
        suite += &format!(
            "[[group]]\nname = '{driver}'\nstore = 'redis'\nops = {names:?}\ndriver = '{driver}'\n\
             clients = 1\ndepth = 3\nkeys = 2\nsetup = 'data.redis'\n"
        );
    }
    sandbox.suite(&suite);
    let record = sandbox.run(&["run", "--json"]).exits(0).json();
    for driver in ["wire", "redis-rs"] {
        for (name, misses) in &ops {
            let case = case(&record, &format!("{driver}/{name}"));
            let all = case["operations"].as_u64().unwrap();
            assert_eq!(case["misses"], all * u64::from(*misses), "{driver}/{name}");
            let warned = case["warnings"]
                .to_string()
                .contains("100.0% of the replies");
            assert_eq!(warned, *misses, "{driver}/{name}");
        }
    }
}

#[test]
fn a_key_that_is_used_as_an_integer_is_said_to_be_padded() {
    let sandbox = Sandbox::new();
    sandbox.write("bits.redis", "PING\nSETBIT seen ${key} 1\n");
    let group =
        |name, keys| format!("[[group]]\nname = '{name}'\nstore = 'redis'\nclients = 1\n{keys}\n");
    sandbox.suite(
        &[
            "op.bit.run = 'GETBIT seen ${key}'\nop.word.run = 'INCRBY n:${key} one'\n".to_owned(),
            group("wire", "ops = ['bit', 'word']"),
            group("crate", "op = 'bit'\ndriver = 'redis-rs'"),
            group("setup", "op = 'bit'\nsetup = 'bits.redis'\nkeys = 9"),
        ]
        .concat(),
    );
    let record = sandbox.run(&["run", "--json"]).exits(3).json();
    for id in ["wire/bit", "crate/bit", "setup/bit", "wire/word"] {
        let error = case(&record, id)["error"].as_str().unwrap();
        assert!(error.contains("not an integer"), "{error}");
        assert_eq!(error.contains("padded"), id != "wire/word", "{error}");
    }
}
