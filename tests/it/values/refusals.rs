//! Suites and files of values that are refused before a server starts, or read alike.

use super::group;
use crate::support::{Sandbox, TestServer, run};

fn suite(sandbox: &Sandbox, store: &str, op: &str, more: &str) {
    let group = group(store, "g", "op = \"x\"");
    sandbox.suite(&format!("[op.x]\n{op}\n{group}{more}"));
}

#[test]
fn a_value_that_cannot_work_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("people.csv", "id,name\n1,a\n2\n");
    sandbox.write("good.csv", "id,name\n1,a\n");
    sandbox.write("semicolons.csv", "id;price\n1;4,50\n");
    sandbox.write("cut.jsonl", "{\"a\": 1}\n\n{\"a\": ");
    sandbox.write(
        "uneven.jsonl",
        "{\"a\": [1, 2], \"b\": [1, 2, 3], \"none\": null}",
    );
    sandbox.write("empty.txt", "\n");
    let own = "[redis]\nurl = \"redis://127.0.0.1:1\"";
    let own_sql = "[mysql]\nurl = \"mysql://root@127.0.0.1:1/db\"";
    #[rustfmt::skip]
    let table = [
        ("mysql", "values.name = [1]", "SELECT ${nmae}", "", "did you mean \"name\"?"),
        ("mysql", "values.key = [1]", "SELECT ${key}", "", "that of a built-in placeholder"),
        ("mysql", "values.v = \"9-1\"", "SELECT ${v}", "", "the lower first"),
        ("mysql", "values.v = []", "SELECT ${v}", "", "is an empty list"),
        ("mysql", "values.v = { keys = 1, after = 1 }", "SELECT ${v}", "", "exactly one of"),
        ("mysql", "values.v = \"1-2\"", "SELECT ${v.a}", "", "has fields"),
        ("mysql", "values.v = [\"a\"]", "SELECT 1 FROM t_${v}", "", "never pasted"),
        ("mysql", "values.v = { from = \"DELETE FROM t\" }", "SELECT ${v}", "", "only reads"),
        ("mysql", "values.v = { from = \"SELECT ${key}\" }", "SELECT ${v}", "", "runs once"),
        ("mysql", "values.v = { file = \"absent.txt\" }", "SELECT ${v}", "", "absent.txt cannot be read"),
        ("mysql", "values.v = { file = \"empty.txt\" }", "SELECT ${v}", "", "empty.txt has no values"),
        ("mysql", "values.v = { file = \"people.csv\" }", "SELECT ${v.id}", "", "people.csv:3: 1 columns"),
        ("mysql", "values.v = { file = \"good.csv\" }", "SELECT ${v}", "", "as in ${v.id}"),
        ("mysql", "values.v = { file = \"semicolons.csv\" }", "SELECT ${v.price}", "", "semicolons.csv:2: 4,50 looks like a number"),
        ("mysql", "values.v = { file = \"cut.jsonl\" }", "SELECT ${v.a}", "", "cut.jsonl:3: it is not JSON"),
        ("mysql", "values.v = { file = \"uneven.jsonl\" }", "INSERT INTO t VALUES (${v.a}, ${v.b})", "", "differ in length"),
        ("mysql", "values.v = [\"a\"]", "DELETE FROM t WHERE a = ${v}", own_sql, "${prefix}"),
        ("mysql", "", "SELECT ${payload}", "payload = \"1-8KiB\"", "give the lower end a unit"),
        ("mysql", "", "SELECT ${payload}", "payload = \"9-8\"", "the lower end first"),
        ("redis", "values.v = { file = \"uneven.jsonl\" }", "MSET ${v.a} ${v.b}", "", "differ in length"),
        ("redis", "values.v = { file = \"uneven.jsonl\" }", "GET ${v.none}", "", "has a null"),
        ("redis", "values.v = { from = \"SPOP s\" }", "GET ${v}", "", "only reads"),
        ("redis", "values.v = [\"a\"]", "DEL ${v}", own, "a name that is made as it runs"),
        // With three elements, the second is a key.
        ("redis", "values.v = [[1], [1, 2, 3]]", "MSET ${prefix}a ${v}", own, "a name that is made as it runs"),
    ];
    for (store, values, step, more, words) in table {
        suite(&sandbox, store, &format!("{values}\nrun = {step:?}"), more);
        let error = sandbox.run(&["list"]).exits(2).stderr;
        assert!(error.contains(words), "{values} {step}: {error}");
    }
    let chain = "run = [{ run = \"INCR a\", as = \"n\" }, \"GET b${n}\"]";
    for (op, more, words) in [
        (chain.to_owned(), "depth = 2", "cannot share a round trip"),
        (
            format!("{chain}\ntransaction = true"),
            "",
            "only after EXEC",
        ),
        (
            chain.replace("INCR a", "INCR ${n}"),
            "",
            "`as` in an earlier step",
        ),
    ] {
        suite(&sandbox, "redis", &op, more);
        let error = sandbox.run(&["list"]).exits(2).stderr;
        assert!(error.contains(words), "{op}: {error}");
    }
}

#[test]
fn a_file_of_values_reads_alike_however_it_was_saved() {
    use redis::Commands;
    let (sandbox, server) = (Sandbox::new(), TestServer::redis(&[]));
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&str, &str, Vec<u8>); 6] = [
        ("a.txt", "v", "\u{feff}Zoë \r\n\r\n007".into()),
        (
            "b.CSV",
            "v.full_name",
            "ID, Full Name\r\n1,\"Zoë\"\r\n2, 007\r\n,\r\n".into(),
        ),
        (
            "c.tsv",
            "v.name",
            utf16("\u{feff}name\tid\r\nZoë\t1\r\n007\t2\r\n"),
        ),
        ("e.csv", "v.name", "price;name\n4,50;Zoë\n1;007\n".into()),
        ("f.csv", "v.name", "id\tname\n1\tZoë\n2\t007\n".into()),
        ("d.jsonl", "v", "\"Zo\\u00eb\"\n  \"007\"\n".into()),
    ];
    for (name, used, contents) in files {
        sandbox.write(name, contents);
        let op = format!("values.v = {{ file = {name:?} }}\nrun = \"SADD {name} ${{{used}}}\"");
        suite(
            &sandbox,
            "redis",
            &op,
            "operations = 100\n[redis]\ndisposable = true",
        );
        run(sandbox
            .twinbench()
            .arg("run")
            .env("TWINBENCH_REDIS_URL", &server.url))
        .exits(0);
        let mut members: Vec<String> = server.redis_connection().smembers(name).unwrap();
        members.sort();
        assert_eq!(members, ["007", "Zoë"], "{name}");
    }
}
