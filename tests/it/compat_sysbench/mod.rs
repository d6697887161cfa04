//! `twinbench sysbench`, on its own and beside the real sysbench.

mod behaviour;
mod sameness;
mod scripts;

use std::process::Command;

use mysql::Conn;

use crate::mysql_store::quick_server;
use crate::support::{Ran, Sandbox, TestServer, run};

/// A server, and both programs pointed at it.
struct Bench {
    sandbox: Sandbox,
    server: TestServer,
    conn: Conn,
}

#[derive(Clone, Copy, Debug)]
enum Program {
    Ours,
    Theirs,
}

impl Bench {
    fn new() -> Self {
        let server = quick_server();
        Self {
            sandbox: Sandbox::new(),
            conn: server.mysql_connection(),
            server,
        }
    }

    fn command(&self, program: Program, args: &str) -> Command {
        let mut command = match program {
            Program::Ours => self.sandbox.twinbench(),
            Program::Theirs => self.sandbox.command("sysbench"),
        };
        if let Program::Ours = program {
            command.arg("sysbench");
        }
        let port = format!("--mysql-port={}", self.server.port);
        command.args(["--mysql-host=127.0.0.1", "--mysql-user=root", &port]);
        command.args(args.split_whitespace());
        command
    }

    #[track_caller]
    fn succeed(&self, program: Program, args: &str) -> Ran {
        run(&mut self.command(program, args)).exits(0)
    }

    #[track_caller]
    fn fails(&self, args: &str, cause: &str) {
        let ran = run(&mut self.command(Program::Ours, args)).exits(1);
        assert!(ran.stderr.contains(cause), "{args}: {}", ran.stderr);
    }
}

/// The number after `label` in a summary.
#[track_caller]
fn figure(ran: &Ran, label: &str) -> f64 {
    let line = ran
        .stdout
        .lines()
        .find_map(|line| line.trim().strip_prefix(label));
    let word = line.and_then(|rest| rest.split_whitespace().next());
    word.unwrap_or_else(|| panic!("no {label} in {ran:?}"))
        .parse()
        .unwrap()
}
