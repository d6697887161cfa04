//! What a run may do on the user's own Redis, and that it removes what it made.

use rustix::process::Signal;

use super::{contents, send};
use crate::support::{Running, Sandbox, TestServer, conda_bin, wait_until};

/// A group with `setup` whose operation is `run`.
fn suite(server: &str, run: &str, setup: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("data.redis", setup);
    let group = "store = 'redis'\nclients = 1\nkeys = 5";
    sandbox.suite(&format!(
        "redis = {{ {server} }}\nop.mine = {{ run = {run}, expect = 'any' }}\n\
         [[group]]\nname = 'g'\nop = 'mine'\nsetup = 'data.redis'\n{group}"
    ));
    sandbox
}

#[rustfmt::skip]
const HARMFUL: [(&str, &str); 7] = [
    ("DEL ${prefix}a realkey", "DEL would change the key \"realkey\""),
    ("LMOVE jobs ${prefix}work LEFT RIGHT", "\"jobs\""),
    ("EVAL \"return redis.call('DEL', 'realkey')\" 1 ${prefix}a", "\"realkey\""),
    ("SORT ${prefix}a STORE jobs", "\"jobs\""),
    ("COPY realkey ${prefix}a DB 1", "the database \"1\""),
    ("SELECT 1", "the database \"1\""),
    ("CONFIG SET masterauth ${prefix}", "CONFIG SET"),
];

/// Only the server's account, or the lack of one, refuses these.
const UNLISTED: [(&str, &str); 2] = [
    ("NO.SUCH ${prefix}a", "NO.SUCH"),
    ("RESTORE-ASKING realkey 0 ${prefix}", "RESTORE-ASKING"),
];

const HARMLESS: &str = r#"[
    "GETBIT realkey 1",
    "SUNIONSTORE ${prefix}all people ${prefix}set",
    "ZUNIONSTORE ${prefix}ranked 1 people",
    "SORT jobs ALPHA STORE ${prefix}sorted",
    "SET ${prefix}note 'DEL realkey'",
    "XGROUP CREATECONSUMER ${prefix}log readers r${key}",
    "EVAL \"local key = KEYS[1] return redis.call('INCR', key .. ':n')\" 1 ${prefix}${key}",
]"#;

const SETUP: &str =
    "SELECT 0\nSADD ${prefix}set ${key}\nXGROUP CREATE ${prefix}log readers $ MKSTREAM";

fn refuses_harm_and_runs_the_rest(server: &TestServer, url: &str) {
    let connection = &mut server.redis_connection();
    send::<()>(connection, &["SET", "realkey", "1"]);
    send::<()>(connection, &["RPUSH", "jobs", "b", "a"]);
    send::<()>(connection, &["SADD", "people", "ada"]);
    send::<()>(connection, &["CONFIG", "RESETSTAT"]);
    let (before, url) = (contents(connection), format!("url = '{url}'"));
    let all = HARMFUL.map(|it| (it, 2)).into_iter();
    for ((command, reason), status) in all.chain(UNLISTED.map(|it| (it, 3))) {
        let as_op = suite(&url, &format!("{command:?}"), SETUP);
        let as_setup = suite(&url, "'PING'", &format!("{SETUP}\n{command}"));
        for (sandbox, place) in [(as_op, "the op \"mine\""), (as_setup, "data.redis:4")] {
            let ran = sandbox.run(&["run"]).exits(status);
            for part in [reason, place, "disposable = true"] {
                assert!(ran.stderr.contains(part), "no {part:?} in {}", ran.stderr);
            }
        }
    }
    let calls: String = send(connection, &["INFO", "commandstats"]);
    assert!(
        !calls.contains("cmdstat_set") && !calls.contains("cmdstat_sadd"),
        "{calls}"
    );
    suite(&url, HARMLESS, SETUP).run(&["run"]).exits(0);
    assert_eq!(contents(connection), before);
}

#[test]
fn the_guard_goes_by_the_servers_account() {
    let valkey = conda_bin("valkey-server").join("valkey-server");
    for server in [TestServer::redis(&[]), TestServer::redis_from(&valkey, &[])] {
        refuses_harm_and_runs_the_rest(&server, &server.url);
    }
}

#[test]
fn the_guard_holds_on_redis_6_and_where_command_is_denied() {
    let old = TestServer::redis_from(&conda_bin("redis-server=6").join("redis-server"), &[]);
    refuses_harm_and_runs_the_rest(&old, &old.url);
    let server = TestServer::redis(&[]);
    let user = [
        "ACL", "SETUSER", "bench", "on", "nopass", "~*", "+@all", "-command", "-unlink",
    ];
    send::<()>(&mut server.redis_connection(), &user);
    refuses_harm_and_runs_the_rest(&server, &server.url.replace("//", "//bench@"));
}

#[test]
fn a_disposable_server_may_be_changed_and_still_loses_the_runs_keys_in_every_database() {
    let server = TestServer::redis(&[]);
    let table = format!("url = '{}', disposable = true", server.url);
    let sandbox = suite(
        &table,
        "'SET realkey 1'",
        "SET ${prefix}a ${key}\nCOPY ${prefix}a ${prefix}a DB 3",
    );
    sandbox.run(&["run"]).exits(0);
    let connection = &mut server.redis_connection();
    assert_eq!(
        Vec::from_iter(contents(connection).into_keys()),
        ["realkey"]
    );
    assert!(!send::<String>(connection, &["INFO", "keyspace"]).contains("db3"));
}

#[test]
fn a_user_without_a_password_is_that_user_for_every_driver() {
    let server = TestServer::redis(&[]);
    let user = ["ACL", "SETUSER", "bench", "on", "nopass", "~*", "+@all"];
    send::<()>(&mut server.redis_connection(), &user);
    let url = server.url.replace("//", "//bench@");
    for driver in ["wire", "redis-rs"] {
        let keys = format!(
            "op = 'who'\nclients = 1\ndriver = '{driver}'\n\
             [op.who]\nrun = 'ACL WHOAMI'\nexpect = {{ equals = 'bench' }}"
        );
        super::measure(&url, &keys).exits(0);
    }
}

/// Starts a run that is still loading when it has made 20,000 keys.
fn loading(server: &TestServer, sandbox: &Sandbox) -> Running {
    sandbox.suite(&format!(
        "redis.url = '{}'\n[[group]]\nname = 'g'\nstore = 'redis'\nop = 'set'\nkeys = 50_000_000",
        server.url
    ));
    let running = Running::start(sandbox.twinbench().arg("run"));
    let connection = &mut server.redis_connection();
    wait_until("keys are loaded", || {
        send::<u64>(connection, &["DBSIZE"]) > 20_000
    });
    running
}

#[test]
fn after_a_signal_every_key_is_removed_or_the_run_says_how_to() {
    let (server, sandbox) = (TestServer::redis(&[]), Sandbox::new());
    let connection = &mut server.redis_connection();
    send::<()>(connection, &["SET", "realkey", "1"]);

    let running = loading(&server, &sandbox);
    running.signal(Signal::INT);
    let ran = running.finish().exits(3);
    assert!(
        ran.stderr.contains(" so far") && ran.stderr.contains("removed "),
        "{ran:?}"
    );
    assert_eq!(send::<u64>(connection, &["DBSIZE"]), 1);

    let running = loading(&server, &sandbox);
    send::<()>(connection, &["ACL", "SETUSER", "default", "-scan"]);
    running.signal(Signal::INT);
    let ran = running.finish().exits(3);
    let key: String = send::<Vec<String>>(connection, &["KEYS", "twinbench_*001"]).remove(0);
    let prefix = key.split("key:").next().unwrap();
    let advice = format!("twinbench clean --url URL --prefix {prefix}`");
    assert!(
        ran.stderr.contains("NOPERM") || ran.stderr.contains("NoPerm"),
        "{ran:?}"
    );
    assert!(ran.stderr.contains(&advice), "{ran:?}");
}
