//! Finding the Docker engine, and asking it for an image from a registry of the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::live::REDIS_GROUP;
use crate::containers::engine;
use crate::support::{Running, Sandbox, have, run, succeed};

/// Reads a request, and answers with the status and body that `reply` gives for its head.
fn answer(mut stream: impl Read + Write, reply: impl FnOnce(&str) -> (&'static str, String)) {
    let mut reader = BufReader::new(&mut stream);
    // The engine tries TLS first.
    if !reader
        .fill_buf()
        .is_ok_and(|it| it.starts_with(b"GET") || it.starts_with(b"HEAD"))
    {
        return;
    }
    let lines = reader.lines().map_while(Result::ok);
    let (status, body) = reply(&String::from_iter(lines.take_while(|it| !it.is_empty())));
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\nWWW-Authenticate: Basic realm=\"test\"\r\n\
         Docker-Distribution-Api-Version: registry/2.0\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
}

/// Starts a registry that wants the user `me` with the password `sesame`, throttles for as long as
/// the flag is set, and has no image. Gives its address.
fn registry(throttling: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let reply = move |head: &str| {
        let (status, code, message) = match head.contains("Basic bWU6c2VzYW1l") {
            false => ("401 Unauthorized", "UNAUTHORIZED", "log in first"),
            true if throttling.load(Relaxed) => {
                ("429 Too Many Requests", "TOOMANYREQUESTS", "wait")
            }
            true => (
                "404 Not Found",
                "MANIFEST_UNKNOWN",
                "welcome, but it is not here",
            ),
        };
        let body = serde_json::json!({"errors": [{"code": code, "message": message}]});
        (status, body.to_string())
    };
    std::thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|it| answer(it, &reply))
    });
    address
}

#[test]
fn doctor_logs_in_as_a_run_does_and_a_throttled_pull_is_tried_again() {
    let Some(_turn) = engine() else { return };
    let (sandbox, throttling) = (Sandbox::new(), Arc::new(AtomicBool::new(false)));
    let address = registry(Arc::clone(&throttling));
    sandbox.suite(&format!(
        "[redis]\nimage = '{address}/redis:8'\n{REDIS_GROUP}"
    ));
    let twinbench = |subcommand| {
        let mut command = sandbox.twinbench();
        command
            .env("DOCKER_CONFIG", sandbox.path())
            .env_remove("DOCKER_AUTH_CONFIG");
        command.arg(subcommand);
        command
    };
    let said = run(&mut twinbench("doctor")).exits(3).stdout;
    assert!(!said.contains("welcome"), "{said}");
    let config = serde_json::json!({"auths": {&address: {"auth": "bWU6c2VzYW1l"}}});
    sandbox.write("config.json", config.to_string());
    let said = run(&mut twinbench("doctor")).exits(3).stdout;
    assert!(said.contains("welcome"), "{said}");

    throttling.store(true, Relaxed);
    let mut running = Running::start(&mut twinbench("run"));
    running.wait_for("trying again");
    throttling.store(false, Relaxed);
    let said = running.finish().exits(3).stderr;
    assert!(said.contains("welcome"), "{said}");
}

#[test]
fn a_run_asks_once_for_an_image_that_cannot_be_pulled() {
    let Some(_turn) = engine() else { return };
    let (sandbox, address) = (Sandbox::new(), registry(Arc::default()));
    // Each search for a capacity chooses its own servers.
    let searches = "[[group]]\nname = 'reads'\nstore = 'redis'\nop = 'get'\n\
                    clients = [1, 2]\nlatency = { p99 = '1s' }\n";
    sandbox.suite(&format!("[redis]\nimage = '{address}/redis:8'\n{searches}"));
    let ran = sandbox.run(&["run"]).exits(3);
    assert_eq!(ran.stderr.matches("pulling").count(), 1, "{}", ran.stderr);
    let failures = ran.stdout.matches("failed to pull").count();
    assert_eq!(failures, 2, "{}", ran.stdout);
}

/// A real second engine would need its own data and rights, so this one only gives its name.
#[test]
fn the_engine_is_that_of_dockers_current_context() {
    if !have("docker") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.suite(REDIS_GROUP);
    let socket = sandbox.path().join("own.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let reply = |_: &str| {
        (
            "500 Error",
            r#"{"message": "the context's engine"}"#.to_owned(),
        )
    };
    std::thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|it| answer(it, reply))
    });
    let configured = |mut command: std::process::Command, args: &[&str]| {
        command.env("DOCKER_CONFIG", sandbox.path()).args(args);
        command
            .env_remove("DOCKER_HOST")
            .env_remove("DOCKER_CONTEXT");
        command.env_remove("TWINBENCH_PROVIDER");
        command
    };
    let host = format!("host=unix://{}", socket.display());
    for args in [
        &["context", "create", "own", "--docker", &host][..],
        &["context", "use", "own"],
    ] {
        succeed(&mut configured(sandbox.command("docker"), args));
    }
    let mut doctor = configured(sandbox.twinbench(), &["doctor"]);
    let said = succeed(&mut doctor).stdout;
    assert!(said.contains("the context's engine"), "{said}");
    let elsewhere = format!("unix://{}", sandbox.path().join("none.sock").display());
    let said = succeed(doctor.env("DOCKER_HOST", elsewhere)).stdout;
    assert!(
        said.contains("no Docker engine") && !said.contains("the context's"),
        "{said}"
    );
}
