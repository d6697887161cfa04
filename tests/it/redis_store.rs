//! Redis's operations and drivers, checked against the server's own counts.

mod misses;
mod setup;

use serde_json::Value;

use crate::support::{Ran, Sandbox, TestServer, case};

const COMMANDS: [(&str, &str); 22] = [
    ("ping", "ping"),
    ("set", "set"),
    ("get", "get"),
    ("mset", "mset"),
    ("mget", "mget"),
    ("incr", "incr"),
    ("lpush", "lpush"),
    ("rpush", "rpush"),
    ("lpop", "lpop"),
    ("rpop", "rpop"),
    ("sadd", "sadd"),
    ("spop", "spop"),
    ("hset", "hset"),
    ("zadd", "zadd"),
    ("zpopmin", "zpopmin"),
    ("lrange_100", "lrange"),
    ("lrange_600", "lrange"),
    ("xadd", "xadd"),
    ("point_read", "get"),
    ("point_write", "set"),
    ("batch_read", "mget"),
    ("read_modify_write", "get"),
];

/// Runs a suite of one group named `g`, with `keys` as the rest of that group.
pub fn run_group(server: &TestServer, ops: &str, keys: &str) -> Ran {
    let sandbox = Sandbox::new();
    let url = &server.url;
    sandbox.suite(&format!(
        "[redis]\nurl = \"{url}\"\n{ops}\n[[group]]\nname = \"g\"\nstore = \"redis\"\n{keys}"
    ));
    sandbox.write(
        "setup.redis",
        "# A hash for each key.\nHSET ${prefix}user:${key} name ada visits 0\n",
    );
    sandbox.run(&["run", "--json"])
}

fn info(server: &TestServer, section: &str, field: &str) -> u64 {
    let text: String = redis::cmd("INFO")
        .arg(section)
        .query(&mut server.redis_connection())
        .unwrap();
    let value = text.split_once(field).map_or("0", |(_, rest)| rest);
    value.split([',', '\r']).next().unwrap().parse().unwrap()
}

fn calls(server: &TestServer, command: &str) -> u64 {
    info(server, "commandstats", &format!("cmdstat_{command}:calls="))
}

fn reset(server: &TestServer) {
    redis::cmd("CONFIG")
        .arg("RESETSTAT")
        .exec(&mut server.redis_connection())
        .unwrap();
}

fn operations(record: &Value) -> u64 {
    record["cases"][0]["operations"].as_u64().unwrap()
}

#[test]
fn every_operation_sends_its_command_and_never_misses() {
    let server = TestServer::redis(&[]);
    for (op, command) in COMMANDS {
        reset(&server);
        let keyed = ["set", "get", "mset", "mget", "incr", "hset", "zadd"].contains(&command);
        let keys = if keyed { "keys = 50" } else { "" };
        let record = run_group(
            &server,
            "",
            &format!("ops = [\"{op}\"]\nclients = 3\n{keys}"),
        )
        .exits(0)
        .json();
        assert!(
            (120..=calls(&server, command)).contains(&operations(&record)),
            "{op}"
        );
        assert_eq!(info(&server, "stats", "keyspace_misses:"), 0, "{op}");
        assert_eq!(
            redis::cmd("DBSIZE").query(&mut server.redis_connection()),
            Ok(0),
            "{op}"
        );
    }
}

/// The server also counts the warm-up. The tests of `twinbench redis`, which has none, compare the
/// two counts exactly.
#[test]
fn our_count_is_the_servers_count_less_the_warm_up() {
    let server = TestServer::redis(&[]);
    for driver in ["wire", "redis-rs"] {
        reset(&server);
        let sandbox = Sandbox::new();
        let suite = format!(
            "[measure]\nwarm_up = \"1ms\"\ntime = \"10ms\"\nresamples = 1001\nplots = false\n\
             [redis]\nurl = \"{}\"\n[[group]]\nname = \"g\"\nstore = \"redis\"\nops = [\"get\"]\n\
             driver = \"{driver}\"\nclients = 3\ndepth = 7\nkeys = 10\noperations = 200_000",
            server.url
        );
        sandbox.write("twinbench.toml", suite);
        let record = sandbox.run(&["run", "--json"]).exits(0).json();
        let (ours, theirs) = (operations(&record), calls(&server, "get"));
        assert_eq!(theirs, info(&server, "stats", "keyspace_hits:"));
        // The rest is 11 ms of warming up, which at ten million a second would be 110,000.
        assert!(
            ours >= 200_000 && (ours..ours + 110_000).contains(&theirs),
            "{ours} {theirs}"
        );
    }
}

#[test]
fn a_list_is_refilled_however_many_are_popped_and_trimmed_however_many_are_pushed() {
    let server = TestServer::redis(&["--maxmemory", "120mb"]);
    let group = "ops = [\"lpop\", \"lpush\"]\nclients = 2\ndepth = 10\npayload = \"64KiB\"\noperations = 3000";
    let record = run_group(&server, "", group).exits(0).json();
    assert!(case(&record, "g/lpush")["operations"].as_u64().unwrap() * 65536 > 150 << 20);
    assert_eq!(case(&record, "g/lpop")["misses"], 0);
}

#[test]
fn a_miss_fails_the_case_unless_it_is_allowed_and_then_it_is_counted() {
    let server = TestServer::redis(&[]);
    let ops = r#"
        [op.strict]
        run = "GET ${prefix}absent"
        [op.lenient]
        run = ["GET ${prefix}absent", "GET ${prefix}gone"]
        expect = "hit_or_miss"
        [op.wrong]
        run = "ECHO abc"
        expect = { equals = "abd" }
    "#;
    for driver in ["wire", "redis-rs"] {
        let group = format!(
            "ops = [\"strict\", \"lenient\", \"wrong\"]\nclients = 2\ndriver = \"{driver}\""
        );
        let record = run_group(&server, ops, &group).exits(3).json();
        assert_eq!(
            case(&record, "g/strict")["error"],
            "wrong reply: expected a hit, got nil (a miss); if keys may be evicted or expire, allow \
             misses with `expect = \"hit_or_miss\"` in an [op] of your own, or measure a cache with \
             `store = \"redis+mysql\"`"
        );
        assert_eq!(
            case(&record, "g/wrong")["error"],
            "wrong reply: expected \"abd\", got \"abc\""
        );
        let lenient = case(&record, "g/lenient");
        assert_eq!(lenient["misses"], lenient["operations"]);
        assert!(
            lenient["warnings"]
                .to_string()
                .contains("100.0% of the replies")
        );
    }
}

#[test]
fn a_users_mix_keeps_its_weights_and_checks_inside_a_transaction() {
    let server = TestServer::redis(&[]);
    let ops = |name| {
        format!(
            r#"
            [op.visit]
            transaction = true
            run = [
                "HINCRBY ${{prefix}}user:${{key}} visits ${{int:1-500}}",
                {{ run = "HGET ${{prefix}}user:${{key}} name", expect = {{ equals = "{name}" }} }},
            ]
            [op.show]
            run = "HGETALL ${{prefix}}user:${{key}}"
            expect = {{ rows = 4 }}
            [op.site]
            mix = {{ show = 3, visit = 1 }}
            "#
        )
    };
    for driver in ["wire", "redis-rs"] {
        reset(&server);
        let group = format!(
            "ops = [\"site\"]\nsetup = \"setup.redis\"\nkeys = 30\nclients = 2\ndepth = 5\n\
             operations = 8000\ndriver = \"{driver}\""
        );
        run_group(&server, &ops("ada"), &group).exits(0);
        let share = calls(&server, "hgetall") as f64 / calls(&server, "exec") as f64;
        assert!((2.6..3.5).contains(&share), "{share}");
        let wrong = run_group(&server, &ops("bob"), &group).exits(3);
        assert!(wrong.stderr.contains("expected \"bob\", got \"ada\""));
    }
}

#[test]
fn huge_values_deep_pipelines_and_many_clients_do_not_deadlock() {
    let server = TestServer::redis(&[]);
    let groups = [
        ("payload = \"64MiB\"\nclients = 1\nkeys = 1", 4),
        (
            "depth = 10_000\nclients = 1\nkeys = 10\npayload = 500",
            40_000,
        ),
        ("clients = 1000\nthreads = 2\nkeys = 10", 4000),
    ];
    for (group, least) in groups {
        reset(&server);
        let sandbox = Sandbox::new();
        sandbox.suite(&format!(
            "redis.url = '{}'\n[[group]]\nname = 'g'\nstore = 'redis'\nops = ['get', 'set']\n{group}",
            server.url
        ));
        crate::support::succeed(&mut sandbox.one_sample("^g/"));
        for command in ["get", "set"] {
            assert!(calls(&server, command) >= least, "{command}: {group}");
        }
    }
}
