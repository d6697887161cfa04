//! Redis behind twemproxy, which hangs up on `INFO`, `CONFIG` and `SCAN`.

use std::net::TcpStream;

use super::{assert_fails, free_port, measure, server_of};
use crate::support::{Running, Sandbox, TestServer, have, wait_until};

#[test]
fn a_proxy_is_measured_without_metadata_and_keeps_no_key_of_ours() {
    if !have("nutcracker") {
        return;
    }
    let (sandbox, redis, port) = (Sandbox::new(), TestServer::redis(&[]), free_port());
    let pool = format!(
        "pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  servers:\n   - 127.0.0.1:{}:1\n",
        redis.port
    );
    sandbox.write("proxy.yml", pool);
    let args = ["-c", "proxy.yml", "-a", "127.0.0.1", "-s", &free_port()];
    let _proxy = Running::start(sandbox.command("nutcracker").args(args));
    wait_until("it listens", || {
        TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
    });
    redis.ask::<()>("SET theirs 1");
    let url = format!("redis://127.0.0.1:{port}");

    let ops = "ops = ['set', 'incr', 'hset', 'lpush', 'lrange_100']\nkeys = 1001\nclients = 2";
    assert_eq!(server_of(measure(&url, ops))["version"], "unknown");
    let writes = "op = 'own'\n[op.own]\nrun = 'SET ${prefix}own:${key} 1'";
    assert_fails(measure(&url, writes), &["hangs up on SCAN", "disposable"]);
    assert_eq!(redis.ask::<Vec<String>>("KEYS *"), ["theirs"]);
    let ran = measure(&url, &format!("{writes}\n[redis]\ndisposable = true")).exits(0);
    assert!(ran.stderr.contains("will be left"), "{ran:?}");

    sandbox
        .run(&["redis", "-p", &port, "-n", "70", "incr", "n"])
        .exits(0);
    assert_eq!(redis.ask::<u64>("GET n"), 70);
}
