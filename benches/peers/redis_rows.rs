//! `twinbench redis` against the better of `redis-benchmark` 8 and `valkey-benchmark`.

use std::net::TcpListener;

use crate::client::{Client, Run, compare};
use crate::support::{Certificates, REDIS, TestServer};
use crate::table::{Table, Targets};
use crate::{Options, Result};

/// The length of one run.
const SECONDS: f64 = 0.3;
const CLIENTS: u64 = 50;
const MEMORY: &str = "memory/redis";

struct Row {
    id: String,
    /// What both programs are told to send.
    work: String,
    depth: u64,
    /// What is sent first, so that no reply is a miss.
    fill: &'static str,
    targets: Targets,
}

fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    let mut add = |id: &str, work: &str, depth, fill, (throughput, cpu)| {
        rows.push(Row {
            id: format!("redis/{id}"),
            work: work.to_owned(),
            depth,
            fill,
            targets: Targets {
                throughput,
                cpu: Some(cpu),
            },
        });
    };
    let (one_key, deep) = ("-t set -n 1", (1.0, 0.45));
    for (depth, targets) in [(1, (1.3, 0.65)), (10, (1.15, 0.65)), (200, deep)] {
        for test in ["set", "get"] {
            let (id, work) = (format!("{test}/{depth}"), format!("-t {test}"));
            add(&id, &work, depth, one_key, targets);
        }
    }
    for depth in [1, 10] {
        add(
            &format!("get_tls/{depth}"),
            "-t get",
            depth,
            one_key,
            (1.1, 0.7),
        );
    }
    // Twenty draws for each key leave none out, as a rule.
    let all_keys = "-t set -r 100000 -n 2000000 -P 200";
    add("set_random/200", "-t set -r 100000", 200, all_keys, deep);
    add("get_random/200", "-t get -r 100000", 200, all_keys, deep);
    add(
        "get_64KiB/1",
        "-t get",
        1,
        "-t set -n 1 -d 65536",
        (1.0, 0.8),
    );
    // `-t lrange_100` would time the LPUSH before it too.
    let lrange = "LRANGE mylist 0 99";
    add("lrange_100/1", lrange, 1, "-t lpush -n 1000", (1.0, 0.8));
    rows
}

pub fn measure(options: &Options, table: &mut Table) -> Result<()> {
    let mut rows = rows();
    rows.retain(|row| options.selects(&row.id));
    if rows.is_empty() && !options.selects(MEMORY) {
        return Ok(());
    }
    let mut clients = vec![Client::ours("redis")];
    let before = Client::before("redis");
    let level = before.is_some().then_some(Targets {
        throughput: 1.0,
        cpu: Some(1.0),
    });
    clients.extend(match before {
        Some(before) => vec![before],
        None => vec![
            Client::peer("redis-benchmark", "8.", Some(REDIS))?,
            Client::peer("valkey-benchmark", "", Some("valkey-server"))?,
        ],
    });
    let cores = cores::Cores::take();
    if cores.is_none() {
        table.note("Redis and its client could not be given a core each.");
    }
    cores.iter().try_for_each(|cores| cores.move_to(0))?;
    let files = Certificates::new();
    let [cert, key, ca] = ["leaf.pem", "leaf.key", "ca.pem"].map(|name| files.path(name));
    let tls_port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let tls = format!(
        "--tls-port {tls_port} --tls-auth-clients no --tls-cert-file {cert} --tls-key-file {key}"
    );
    let server = TestServer::redis(&Vec::from_iter(tls.split(' ')));
    cores.iter().try_for_each(|cores| cores.move_to(1))?;
    let mut admin = server.redis_connection();
    let version = info(&mut admin, "redis_version:")?;
    table.note(&format!("The Redis rows ran against Redis {version}."));
    let common = format!("-h 127.0.0.1 -p {} -c {CLIENTS} --csv", server.port);
    for row in rows {
        redis::cmd("FLUSHALL").exec(&mut admin)?;
        clients[0].run(&format!("{common} {}", row.fill))?;
        let (common, clients) = match row.id.contains("tls") {
            true => (
                format!("-h 127.0.0.1 -p {tls_port} --tls --cacert {ca} -c {CLIENTS} --csv"),
                &clients[..2],
            ),
            false => (common.clone(), &clients[..]),
        };
        let command = row.work.trim_start_matches("-t ").split(' ').next();
        let calls = format!("cmdstat_{}:calls=", command.unwrap_or("").to_lowercase());
        let run = |client: &Client, requests| {
            redis::cmd("CONFIG").arg("RESETSTAT").exec(&mut admin)?;
            let (depth, work) = (row.depth, &row.work);
            let usage = client.run(&format!("{common} -n {requests} -P {depth} {work}"))?;
            let operations = info(&mut admin, &calls)?.parse()?;
            Ok(Run { usage, operations })
        };
        let length = (options.pairs, SECONDS * options.scale);
        let costs = compare(clients, length, CLIENTS * row.depth, run)?;
        table.speed(&row.id, clients, &costs, level.unwrap_or(row.targets));
    }
    if options.selects(MEMORY) {
        let requests = options.scaled(10_000_000);
        let usage = clients[0].run(&format!("{common} -t set -r 100000 -n {requests}"))?;
        table.memory(MEMORY, &format!("{requests} SETs"), usage.peak_bytes);
    }
    Ok(())
}

/// What follows `name` in the server's INFO, up to a comma or the line's end.
fn info(admin: &mut redis::Connection, name: &str) -> Result<String> {
    let text: String = redis::cmd("INFO").arg("everything").query(admin)?;
    let (_, rest) = text.split_once(name).ok_or(format!("no {name} in INFO"))?;
    Ok(rest.split([',', '\r']).next().unwrap_or("").to_owned())
}

/// A child inherits the cores of the thread that starts it.
#[cfg(target_os = "linux")]
mod cores {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// Dropping it gives this thread all its cores back.
    pub struct Cores {
        all: CpuSet,
        two: [usize; 2],
    }

    impl Cores {
        /// The last two that this process may use; `taskset` chooses others.
        pub fn take() -> Option<Self> {
            let all = sched_getaffinity(None).ok()?;
            let mut usable = (0..CpuSet::MAX_CPU).rev().filter(|&core| all.is_set(core));
            let two = [usable.next()?, usable.next()?];
            Some(Self { all, two })
        }

        pub fn move_to(&self, which: usize) -> std::io::Result<()> {
            let mut one = CpuSet::new();
            one.set(self.two[which]);
            Ok(sched_setaffinity(None, &one)?)
        }
    }

    impl Drop for Cores {
        fn drop(&mut self) {
            let _ = sched_setaffinity(None, &self.all);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod cores {
    pub enum Cores {}

    impl Cores {
        pub fn take() -> Option<Self> {
            None
        }

        pub fn move_to(&self, _: usize) -> std::io::Result<()> {
            match *self {}
        }
    }
}
