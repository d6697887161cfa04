//! Runs on servers that the tests start, fill and hand over by URL, as a user would their own.

pub mod mariadb;
mod mysql;
mod mysql_drivers;
mod mysql_generated;
mod mysql_guard;
mod proxy;
mod redis;
mod shop;
mod tls;

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;

use crate::support::{QUICK, Ran, Sandbox, run};

/// Holds every character that has a meaning in a URL.
const PASSWORD: &str = "s3cr3t@:/?#& é%";

/// Runs one group with `keys` against `url`, and checks that the password went nowhere.
fn measure(url: &str, keys: &str) -> Ran {
    let store = if url.starts_with("mysql") {
        "mysql"
    } else {
        "redis"
    };
    let sandbox = Sandbox::new();
    let group = format!("[[group]]\nname = 'g'\nstore = '{store}'\n{keys}");
    sandbox.write("twinbench.toml", format!("{QUICK}{group}"));
    let variable = format!("TWINBENCH_{}_URL", store.to_uppercase());
    let ran = run(sandbox
        .twinbench()
        .env(variable, url)
        .args(["run", "--json"]));
    assert!(!format!("{ran:?}").contains("s3cr3t"), "{ran:?}");
    assert_no_password(sandbox.path());
    ran
}

fn assert_no_password(path: &Path) {
    match path.read_dir() {
        Ok(entries) => entries.for_each(|entry| assert_no_password(&entry.unwrap().path())),
        Err(_) => {
            let text = std::fs::read(path).unwrap();
            assert!(
                !String::from_utf8_lossy(&text).contains("s3cr3t"),
                "{path:?}"
            );
        }
    }
}

/// The one server in a successful run's record.
#[track_caller]
fn server_of(ran: Ran) -> serde_json::Value {
    let record = ran.exits(0).json();
    let cases = record["cases"].as_array().unwrap();
    assert!(
        !cases.is_empty()
            && cases
                .iter()
                .all(|case| case["operations"].as_u64() > Some(0))
    );
    record["servers"][cases[0]["server"].as_str().unwrap()].clone()
}

#[track_caller]
fn assert_fails(ran: Ran, parts: &[&str]) {
    let ran = ran.exits(3);
    for part in parts {
        assert!(ran.stderr.contains(part), "no {part:?} in {}", ran.stderr);
    }
}

fn free_port() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port().to_string()
}

/// A port that greets each client with `greeting` and then says nothing more.
fn foreign_port(greeting: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let mut open = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let _ = stream.write_all(greeting.as_bytes());
            open.push(stream);
        }
    });
    port
}

#[test]
fn a_silent_or_foreign_port_is_named() {
    for greeting in [
        "",
        "SSH-2.0-OpenSSH_9.2\r\n",
        "HTTP/1.1 400 Bad Request\r\n\r\n",
    ] {
        let port = foreign_port(greeting);
        for (store, path) in [("redis", ""), ("mysql", "/d")] {
            let url = format!("{store}://u:{PASSWORD}@127.0.0.1:{port}{path}");
            let ran = measure(&url, &format!("op = 'ping'\n[{store}]\ntimeout = '500ms'"));
            assert_fails(ran, &["another protocol", &format!("127.0.0.1:{port}")]);
        }
    }
}
