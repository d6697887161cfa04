//! What no command shows by itself: snapshots, and the path through a published port.

use std::io::Write;
use std::process::Command;
use std::sync::Arc;

use mysql::prelude::Queryable;

use super::container::{Containers, Engine};
use super::*;
use crate::record::Network;
use crate::store::Store;

/// Adds one to a number that the server keeps, and returns the sum.
fn count(server: &Server) -> u64 {
    if server.info().store == Store::Redis {
        let mut connection = server.endpoint().redis().unwrap();
        return redis::cmd("INCR").arg("n").query(&mut connection).unwrap();
    }
    let mut connection = server.endpoint().mysql().unwrap();
    for sql in ["CREATE TABLE IF NOT EXISTS t (n INT)", "INSERT t SET n = 1"] {
        connection.query_drop(sql).unwrap();
    }
    let rows = connection.query_first("SELECT COUNT(*) FROM t");
    rows.unwrap().unwrap()
}

fn assert_copies_are_apart(server: Server) {
    assert_eq!(count(&server), 1);
    let info = server.info().clone();
    let snapshot = server.into_snapshot().unwrap();
    let copies = [snapshot.start().unwrap(), snapshot.start().unwrap()];
    drop(snapshot);
    for copy in &copies {
        assert_eq!(count(copy), 2);
        assert_eq!(copy.info(), &info);
        if cfg!(target_os = "linux") && info.network == Network::Loopback {
            let pid = copy.cpu_clock().unwrap().pid;
            let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap();
            assert!(name.starts_with(info.store.name()), "{name}");
        }
    }
}

/// The test image of `store` on a connection of its own, or `None` after saying "skipped".
fn containers(store: Store, network: Option<Network>) -> Option<Containers> {
    let mut engine = match Engine::connect() {
        Ok(engine) => engine,
        Err(error) => {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "{error}");
            writeln!(std::io::stderr(), "skipped a container test: {error}").unwrap();
            return None;
        }
    };
    engine.network = network.unwrap_or(engine.network);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/images/build.sh");
    let output = Command::new(script).arg(store.name()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(Containers {
        engine: Arc::new(engine),
        image: String::from_utf8(output.stdout).unwrap().trim().to_owned(),
        snapshot: None,
    })
}

fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(args).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn copies_of_a_process_hold_its_data_and_share_nothing() {
    let mut pool = Pool::new(Some(Provider::Process));
    for store in Store::ALL {
        assert_copies_are_apart(pool.start(&ServerSpec::stock(store)).unwrap());
    }
}

#[test]
fn copies_of_a_container_hold_its_data_and_share_nothing() {
    for store in Store::ALL {
        let Some(containers) = containers(store, None) else {
            return;
        };
        assert_copies_are_apart(throwaway::start(&containers, &ServerSpec::stock(store)).unwrap());
    }
}

#[test]
fn a_published_port_is_on_loopback_and_carries_a_warning() {
    let Some(containers) = containers(Store::Redis, Some(Network::PublishedPort)) else {
        return;
    };
    let server = throwaway::start(&containers, &ServerSpec::stock(Store::Redis)).unwrap();
    assert_eq!(count(&server), 1);
    assert_eq!(server.info().network, Network::PublishedPort);
    assert!(server.info().warnings[0].contains("published port"));
    let ours = format!("{}->", server.endpoint().address);
    let listed = docker(&["ps", "--format", "{{.Ports}}"]);
    let ports = listed.lines().find(|line| line.contains(&ours)).unwrap();
    assert!(ours.starts_with("127.0.0.1:"));
    assert_eq!(ports.matches("->").count(), 1, "{ports}");
}

#[test]
fn a_server_outlives_the_thread_that_started_it() {
    let start = || Pool::new(Some(Provider::Process)).start(&ServerSpec::stock(Store::Redis));
    let server = std::thread::spawn(start).join().unwrap().unwrap();
    assert_eq!(count(&server), 1);
    assert!(!server.defers_writes());
}

#[test]
fn a_throwaway_server_lets_nobody_in_without_its_password() {
    let mut pool = Pool::new(Some(Provider::Process));
    for store in Store::ALL {
        let endpoint = pool.get(&ServerSpec::stock(store)).unwrap().endpoint();
        let stranger = Endpoint {
            password: None,
            ..endpoint.clone()
        };
        let spec = ServerSpec {
            source: Source::Url(stranger),
            ..ServerSpec::stock(store)
        };
        let error = pool.start(&spec).err().unwrap().to_string();
        assert!(
            error.contains("NOAUTH") || error.contains("Access denied"),
            "{error}"
        );
    }
}
