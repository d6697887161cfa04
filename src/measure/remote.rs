//! A side that is a worker process.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::WORKER_VARIABLE;
use super::protocol::{Answer, GREETING, Listed, Reply, Request, VERSION};
use super::side::Side;
use crate::base::error::{Context, Error, Result};
use crate::base::{cancel, console};

/// How long a program gets to show that it is a worker.
const GREETING_LIMIT: Duration = Duration::from_secs(60);

/// How far a turn may run over. Servers have time-outs of their own, so this is for a closure
/// that never returns.
const OVERRUN_LIMIT: Duration = Duration::from_secs(600);

/// How long a worker gets to remove its servers: as a rule, and once it has stopped answering.
const QUIT_LIMIT: Duration = Duration::from_secs(120);
const LOST_LIMIT: Duration = Duration::from_secs(4);

pub(crate) struct RemoteSide {
    name: &'static str,
    child: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    /// How long the reply to the last request may take.
    patience: Option<Duration>,
    /// Why the worker can no longer be used.
    lost: Option<Error>,
    kill_at: Option<Instant>,
    _leftover: cancel::Leftover,
}

impl RemoteSide {
    /// Starts the worker, and has it read its suite.
    pub fn start(
        name: &'static str,
        command: &mut Command,
        suite: Option<String>,
        root: Option<PathBuf>,
    ) -> Result<(Self, Vec<Listed>)> {
        command.env(WORKER_VARIABLE, VERSION.to_string());
        // In a group of its own it survives whatever kills ours, and still removes its servers.
        command.process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.context(format_args!("starting the {name}'s worker"))?;
        let output = child.stdout.take().expect("the output is piped");
        let (sender, lines) = mpsc::channel();
        let mut side = Self {
            name,
            input: child.stdin.take(),
            _leftover: cancel::Leftover::worker(&child),
            child,
            lines,
            patience: Some(GREETING_LIMIT),
            lost: None,
            kill_at: None,
        };
        std::thread::Builder::new()
            .spawn(move || listen(output, &sender))
            .context("starting a thread")?;
        let version = side.line();
        cancel::check()?;
        let hint = "no worker answered (a bench target's main must call twinbench::Bench::run)";
        let version = version.map_err(|error| error.during(hint))?;
        if version != VERSION.to_string() {
            return Err(Error::failed(format_args!(
                "the {name} speaks version {version} of the worker protocol, and this twinbench \
                 knows up to {VERSION}: install a newer twinbench"
            )));
        }
        side.send(Request::Load { suite, root });
        let cases = side.receive().and_then(Vec::try_from);
        Ok((side, cases.map_err(|error| error.during(name))?))
    }

    fn line(&mut self) -> Result<String> {
        let began = Instant::now();
        loop {
            self.check()?;
            match self.lines.recv_timeout(cancel::POLL) {
                // A signal to the whole group may reach the worker first.
                _ if cancel::requested() => return Err(Error::cancelled()),
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    cancel::sleep(cancel::POLL)?;
                    let status = self.child.try_wait().ok().flatten();
                    let status = status.map_or(String::new(), |status| format!(" ({status})"));
                    return Err(self.lose(format_args!("ended{status}")));
                }
            }
            if let Some(limit) = self.patience.filter(|&limit| began.elapsed() > limit) {
                return Err(self.lose(format_args!("said nothing for {} s", limit.as_secs())));
            }
        }
    }

    fn lose(&mut self, what: impl std::fmt::Display) -> Error {
        let error = Error::failed(format_args!("the {}'s worker {what}", self.name));
        self.lost.insert(error).clone()
    }

    /// Tells the worker to end, and says until when it may clean up.
    /// Input that ends without `quit` also interrupts what it is doing.
    fn deadline(&mut self) -> Instant {
        let is_idle = self.check().is_ok();
        if is_idle {
            self.send(Request::Quit);
        }
        self.input = None;
        let limit = self.lost.as_ref().map_or(QUIT_LIMIT, |_| LOST_LIMIT);
        let limit = Instant::now() + limit;
        *self
            .kill_at
            .insert(self.kill_at.unwrap_or(limit).min(limit))
    }
}

impl Side for RemoteSide {
    /// A worker that has gone is noticed when its reply is due.
    fn send(&mut self, request: Request) {
        self.patience = match &request {
            Request::Run { nanos, .. } => Some(Duration::from_nanos(*nanos) + OVERRUN_LIMIT),
            _ => None,
        };
        if let (Some(input), Ok(line)) = (&mut self.input, serde_json::to_string(&request)) {
            let _ = input.write_all((line + "\n").as_bytes());
        }
    }

    fn receive(&mut self) -> Result<Answer> {
        let line = self.line()?;
        let reply: Reply<Answer> = serde_json::from_str(&line).map_err(|cause| {
            self.lose(format_args!("sent a reply that makes no sense: {cause}"))
        })?;
        reply.into_result()
    }

    fn check(&self) -> Result<()> {
        cancel::check()?;
        self.lost.clone().map_or(Ok(()), Err)
    }

    fn dismiss(&mut self) {
        self.deadline();
    }
}

impl Drop for RemoteSide {
    fn drop(&mut self) {
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < self.deadline() {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Sends the worker's version, then its replies.
fn listen(output: ChildStdout, sender: &Sender<String>) {
    let lines = BufReader::new(output)
        .split(b'\n')
        .map_while(io::Result::ok);
    let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    let version = lines.find_map(|line| {
        let version = line.strip_prefix(GREETING).map(str::to_owned);
        if version.is_none() && !line.is_empty() {
            console::note(line);
        }
        version
    });
    let _ = (version.into_iter().chain(lines)).try_for_each(|line| sender.send(line));
}
