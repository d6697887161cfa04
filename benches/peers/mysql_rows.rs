//! `twinbench sysbench` against `sysbench`.

use mysql::prelude::Queryable;

use crate::client::{Client, Run, alternate, compare};
use crate::support::TestServer;
use crate::table::{Table, Targets};
use crate::{Options, Result};

/// The length of one run.
const SECONDS: f64 = 4.0;
const THREADS: u64 = 4;
const MEMORY: &str = "memory/mysql";

/// Rows that time `prepare`, and what ours alone is told in each.
const PREPARES: [(&str, &str); 2] = [
    ("mysql/prepare", ""),
    ("unlogged/prepare", "--skip-binary-log"),
];

/// A script, the server's counter that rises once for each of its events, and the two targets.
const SCRIPTS: [(&str, &str, f64, f64); 2] = [
    ("oltp_point_select", "Com_select", 0.98, 1.0),
    ("oltp_read_write", "Com_commit", 0.97, 1.1),
];

pub fn measure(options: &Options, table: &mut Table) -> Result<()> {
    let id = |script: &str| format!("mysql/{script}");
    let mut scripts = SCRIPTS.to_vec();
    scripts.retain(|script| options.selects(&id(script.0)));
    let mut prepares = PREPARES.to_vec();
    prepares.retain(|row| options.selects(row.0));
    if scripts.is_empty() && prepares.is_empty() && !options.selects(MEMORY) {
        return Ok(());
    }
    let clients = [
        Client::ours("sysbench"),
        Client::peer("sysbench", "", None)?,
    ];
    // Without TLS on offer, neither client library can choose it unasked.
    let server = TestServer::mysql(&["--local-infile=ON", "--tls-version="]);
    let mut admin = server.mysql_connection();
    let version: Option<String> = admin.query_first("SELECT VERSION()")?;
    let version = version.unwrap_or_default();
    table.note(&format!("The MySQL rows ran against MySQL {version}."));
    let line = |script: &str, rows: u64, rest: &str| {
        let port = server.port;
        format!(
            "{script} --mysql-host=127.0.0.1 --mysql-port={port} --mysql-user=root \
             --mysql-db=sbtest --tables=2 --table-size={rows} {rest}"
        )
    };
    let prepare = |rows, flag| {
        line(
            "oltp_read_write",
            rows,
            &format!("--threads=2 {flag} prepare"),
        )
    };

    let rows = options.scaled(100_000);
    if !scripts.is_empty() {
        clients[1].run(&prepare(rows, ""))?;
    }
    for (script, counter, throughput, cpu) in scripts {
        let run = |client: &Client, events| {
            let before = status(&mut admin, counter)?;
            let rest = format!("--threads={THREADS} --time=0 --events={events} run");
            let usage = client.run(&line(script, rows, &rest))?;
            let operations = status(&mut admin, counter)? - before;
            Ok(Run { usage, operations })
        };
        let length = (options.pairs, SECONDS * options.scale);
        let costs = compare(&clients, length, THREADS, run)?;
        let cpu = Some(cpu);
        table.speed(&id(script), &clients, &costs, Targets { throughput, cpu });
    }

    let mut seed = |client: &Client, rows, flag| -> Result<Run> {
        admin.query_drop("DROP TABLE IF EXISTS sbtest1, sbtest2")?;
        admin.query_drop("RESET BINARY LOGS AND GTIDS")?;
        let usage = client.run(&prepare(rows, flag))?;
        let count = "SELECT (SELECT COUNT(*) FROM sbtest1) + (SELECT COUNT(*) FROM sbtest2)";
        let operations = admin.query_first(count)?.unwrap_or(0);
        if operations != 2 * rows {
            return Err(format!("{} seeded {operations} rows", client.title).into());
        }
        Ok(Run { usage, operations })
    };
    for (id, flag) in prepares {
        // Someone who prepares tables waits for the whole command, so nothing is taken off.
        let rows = options.scaled(500_000);
        let run =
            |index: usize| seed(&clients[index], rows, [flag, ""][index])?.beyond(Run::default());
        let costs = alternate(&clients, options.pairs, run)?;
        let targets = Targets {
            throughput: 1.5,
            cpu: None,
        };
        table.speed(id, &clients, &costs, targets);
    }
    if options.selects(MEMORY) {
        let run = seed(&clients[0], options.scaled(5_000_000), "")?;
        let work = format!("seeding {} rows", run.operations);
        table.memory(MEMORY, &work, run.usage.peak_bytes);
    }
    Ok(())
}

pub fn status(admin: &mut mysql::Conn, name: &str) -> Result<u64> {
    let query = format!("SHOW GLOBAL STATUS LIKE '{name}'");
    let row: Option<(String, u64)> = admin.query_first(query)?;
    Ok(row.ok_or(format!("MySQL has no counter {name}"))?.1)
}
