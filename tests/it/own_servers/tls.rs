//! Servers that accept only TLS, with certificates from an authority made for the test.

use mysql::prelude::Queryable;

use super::{assert_fails, measure, server_of};
use crate::support::{Certificates, TestServer, case, have};

impl Certificates {
    /// Checks that `url`, which ends ready for a parameter, works only where it can be verified.
    fn assert_verified(&self, url: &str, work: &str) -> serde_json::Value {
        let with = |ca| format!("{url}&ca={}", self.path(ca));
        assert_fails(measure(url, work), &["certificate", "?ca=FILE"]);
        assert_fails(measure(&with("stranger.pem"), work), &["certificate"]);
        let misnamed = with("ca.pem").replace("127.0.0.1", "localhost");
        assert_fails(measure(&misnamed, work), &["certificate lists"]);
        let absent = measure(&with("absent.pem"), work);
        assert!(
            absent.code != Some(0) && absent.stderr.contains("absent.pem"),
            "{absent:?}"
        );

        let ran = measure(&with("ca.pem"), work);
        let record = ran.json();
        assert_eq!(server_of(ran)["network"], "tls");
        record
    }
}

#[test]
fn redis_over_tls_is_verified_and_carries_large_pipelines() {
    if !have("openssl") {
        return;
    }
    let files = Certificates::new();
    let (_server, port) = TestServer::redis_over_tls(&files);
    let [cert, key, ca] = ["leaf.pem", "leaf.key", "ca.pem"].map(|name| files.path(name));
    let work = "op = 'get'\nkeys = 200\nclients = 2";
    let url = format!("rediss://127.0.0.1:{port}");
    let record = files.assert_verified(&format!("{url}?cert={cert}&key={key}"), work);
    assert_eq!(case(&record, "g/get")["driver"], "wire");
    let large =
        "ops = ['set', 'get']\nkeys = 9\nclients = 2\ndepth = 5\npayload = '1MiB'\ndriver = ";
    for driver in ["'wire'", "'redis-rs'"] {
        server_of(measure(
            &format!("{url}?cert={cert}&key={key}&ca={ca}"),
            &format!("{large}{driver}"),
        ));
    }
    assert_fails(measure(&url.replace("rediss", "redis"), work), &["TLS"]);
}

#[test]
fn mysql_over_tls_is_verified() {
    if !have("openssl") {
        return;
    }
    let files = Certificates::new();
    let [cert, key, ca] = ["leaf.pem", "leaf.key", "ca.pem"].map(|name| files.path(name));
    let server = TestServer::mysql(&[
        &format!("--ssl-cert={cert}"),
        &format!("--ssl-key={key}"),
        &format!("--ssl-ca={ca}"),
    ]);
    let url = super::mysql::plain_user(&server.url);
    let admin = &mut server.mysql_connection();
    admin.query_drop("ALTER USER bench REQUIRE X509").unwrap();
    admin
        .query_drop("SET GLOBAL require_secure_transport = ON")
        .unwrap();
    let work = "op = 'oltp_point_select'\nrows = 200\nclients = 2";
    files.assert_verified(&format!("{url}?cert={cert}&key={key}"), work);
    let large =
        "op = 'ycsb_a'\nkeys = 9\nclients = 2\ndepth = 5\npayload = '300KiB'\ndriver = 'wire'";
    server_of(measure(
        &format!("{url}?cert={cert}&key={key}&ca={ca}"),
        large,
    ));
    assert_fails(measure(&server.url, work), &["?tls=true"]);
}
