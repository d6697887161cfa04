//! Finding, starting and logging in to the server.

use std::net::TcpListener;

use super::{Rig, alone, says};
use crate::support::{Sandbox, TestServer, have, succeed};

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[test]
fn when_nothing_answers_it_suggests_a_throwaway_server() {
    let (sandbox, port) = (Sandbox::new(), listener().1);
    for line in [format!("-p {port}"), "-s missing.sock".to_owned()] {
        says(&alone(&sandbox, &line).exits(1).stderr, "--throwaway");
    }
}

#[test]
fn a_port_that_says_nothing_times_out() {
    let (_held, port) = listener();
    let ran = alone(&Sandbox::new(), &format!("-p {port}")).exits(1);
    says(&ran.stderr, "timed out");
}

#[test]
fn a_throwaway_server_is_measured_and_removed() {
    let sandbox = Sandbox::new();
    let line = "--throwaway --dbnum 1 -t set,get -n 200 --json";
    let record = alone(&sandbox, line).exits(0).json();
    assert_eq!(record["servers"]["redis"]["provider"], "process");
    assert_eq!(record["cases"][1]["operations"], 200);
    assert_eq!(record["cases"][1]["misses"], 0);
    for folder in [sandbox.data_dir(), sandbox.path()] {
        assert_eq!(folder.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn each_way_to_name_the_server_and_log_in_works_and_shows_no_password() {
    let rig = Rig::new(&[]);
    rig.server
        .ask::<()>("ACL SETUSER bench on >-s3cr@t ~* +@all");
    let mut admin = rig.server.redis_connection();
    let mut require = redis::cmd("CONFIG");
    require.arg(&["SET", "requirepass", "s3cr3t"]);
    require.exec(&mut admin).unwrap();
    let (port, socket) = (rig.server.port, rig.server.socket());
    let lines = [
        format!("-h 127.0.0.1 -p {port} -a s3cr3t --dbnum 1"),
        format!("-p {port} --user bench -a -s3cr@t --dbnum 2 -3"),
        format!("-u redis://bench:-s3cr%40t@127.0.0.1:{port}/3"),
        format!("-s {} -a s3cr3t --dbnum 4", socket.display()),
        format!("-u redis://s3cr3t@127.0.0.1:{port}/5"),
    ];
    for (line, database) in lines.iter().zip(1..) {
        let ran = alone(&rig.sandbox, &format!("{line} -t incr -n 70 --json")).exits(0);
        assert!(!format!("{ran:?}").contains("s3cr"), "{ran:?}");
        redis::cmd("SELECT").arg(database).exec(&mut admin).unwrap();
        let count = redis::cmd("GET")
            .arg("counter:__rand_int__")
            .query(&mut admin);
        assert_eq!(count, Ok(70), "{line}");
    }
    for line in ["-a s3cr-wrong", ""] {
        let error = rig.ours(line).exits(1).stderr;
        says(&error.to_lowercase(), "password");
        assert!(!error.contains("s3cr") && !error.contains("--throwaway"));
    }
}

#[test]
fn it_goes_on_where_config_and_info_are_forbidden() {
    let renamed = Rig::new(&["--rename-command", "CONFIG", ""]);
    let denied = Rig::new(&[]);
    denied.server.ask::<()>("ACL SETUSER default -config -info");
    for rig in [renamed, denied] {
        let text = rig.ours("-t set -n 10").exits(0).stdout;
        says(&text, "  keep alive: 1\n  multi-thread: no\n");
    }
}

#[test]
fn a_replica_is_measured_and_refuses_a_write_in_its_own_words() {
    let primary = TestServer::redis(&[]);
    let rig = Rig::new(&["--replicaof", "127.0.0.1", &primary.port.to_string()]);
    rig.ours("-t ping_mbulk -n 10 -c 1 -q").exits(0);
    says(
        &rig.ours("-t set -n 10 -q").exits(1).stderr,
        "read only replica",
    );
}

#[test]
fn tls_verifies_the_server_on_the_wire_driver() {
    if !have("openssl") {
        return;
    }
    let sandbox = Sandbox::new();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=IP:127.0.0.1";
    let named = signed.replace("IP:127.0.0.1", "DNS:cache.test");
    for (name, extra) in [
        ("ca", ""),
        ("other", ""),
        ("leaf", signed),
        ("named", &named),
    ] {
        let line = format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}");
        succeed(sandbox.command("openssl").args(line.split_whitespace()));
    }
    let (port, folder) = (listener().1, sandbox.path().display());
    let settings = format!(
        "--tls-port {port} --tls-cert-file {folder}/leaf.pem --tls-key-file {folder}/leaf.key \
         --tls-ca-cert-file {folder}/ca.pem"
    );
    let server = TestServer::redis(&settings.split(' ').collect::<Vec<_>>());
    let with = |flags: &str| {
        let line = format!("{flags} -t ping_inline,incr -n 25 -c 2 -P 3 --json");
        alone(&sandbox, &line)
    };
    let (tls, identity) = (format!("--tls -p {port}"), "--cert leaf.pem --key leaf.key");

    let record = with(&format!("{tls} {identity} --cacert ca.pem"))
        .exits(0)
        .json();
    assert_eq!(record["cases"][0]["driver"], "wire");
    with(&format!("{tls} {identity} --insecure -3")).exits(0);
    with(&format!(
        "-u rediss://127.0.0.1:{port} {identity} --cacert ca.pem"
    ))
    .exits(0);
    let ran = with(&format!("{tls} {identity} --cacert other.pem")).exits(1);
    says(&ran.stderr, "certificate");
    with(&format!("{tls} --cacert ca.pem")).exits(1);

    let mut get = redis::cmd("GET");
    get.arg("counter:__rand_int__");
    assert_eq!(get.query(&mut server.redis_connection()), Ok(75));

    server.ask::<()>(&format!(
        "CONFIG SET tls-cert-file {folder}/named.pem tls-key-file {folder}/named.key"
    ));
    let trusting = format!("{tls} {identity} --cacert ca.pem");
    let record = with(&format!("{trusting} --sni cache.test"))
        .exits(0)
        .json();
    assert_eq!(record["servers"]["redis"]["product"], "Redis");
    for flags in [trusting.clone(), format!("{trusting} --sni other.test")] {
        says(&with(&flags).exits(1).stderr, "certificate");
    }
}
