//! `twinbench redis` against real servers, and beside the real `redis-benchmark`.

mod connecting;
mod running;
mod sameness;
mod scripts;

use std::process::Command;

use crate::support::{Ran, Sandbox, TestServer, run};

/// A server, and a folder to run clients in.
struct Rig {
    server: TestServer,
    sandbox: Sandbox,
}

impl Rig {
    fn new(server_args: &[&str]) -> Self {
        Self {
            server: TestServer::redis(server_args),
            sandbox: Sandbox::new(),
        }
    }

    fn aim(&self, mut command: Command, line: &str) -> Command {
        command.args(["-p", &self.server.port.to_string()]);
        command.args(line.split_whitespace());
        command
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.twinbench();
        command.arg("redis");
        self.aim(command, line)
    }

    fn ours(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }

    fn calls(&self, command: &str) -> u64 {
        self.server.statistic(&format!("cmdstat_{command}:calls="))
    }
}

/// Runs a line that says for itself which server it means.
fn alone(sandbox: &Sandbox, line: &str) -> Ran {
    let mut command = sandbox.twinbench();
    run(command.arg("redis").args(line.split_whitespace()))
}

#[track_caller]
fn says(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
