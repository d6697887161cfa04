//! Criterion prints to standard output, and panics if nobody reads it. While it runs, standard
//! output is a pipe whose far end passes the text on and ignores errors.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::thread::JoinHandle;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::{dup2_stderr, dup2_stdout};

pub(super) struct Relay {
    real_stdout: OwnedFd,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    pub fn to(destination: BorrowedFd<'_>) -> io::Result<Self> {
        let mut destination = File::from(destination.try_clone_to_owned()?);
        let real_stdout = io::stdout().as_fd().try_clone_to_owned()?;
        let (mut reader, writer) = io::pipe()?;
        let thread = std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                if destination.write_all(&buffer[..count]).is_err() && stderr_is_closed() {
                    // Criterion's warnings go there, and would panic too.
                    let _ = null().map(dup2_stderr);
                }
            }
        })?;
        dup2_stdout(writer)?;
        Ok(Self {
            real_stdout,
            thread: Some(thread),
        })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = io::stdout().flush();
        // This closes the pipe, which ends the thread once it has passed on the rest.
        if dup2_stdout(&self.real_stdout).is_ok() {
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

/// Runs `call` with standard error thrown away.
pub(super) fn silenced<T>(call: impl FnOnce() -> T) -> io::Result<T> {
    let real_stderr = io::stderr().as_fd().try_clone_to_owned()?;
    dup2_stderr(null()?)?;
    let result = call();
    dup2_stderr(real_stderr)?;
    Ok(result)
}

fn null() -> io::Result<File> {
    File::options().write(true).open("/dev/null")
}

fn stderr_is_closed() -> bool {
    // With no events asked for, only an error or a hang-up is reported.
    let stderr = io::stderr();
    poll(
        &mut [PollFd::new(&stderr, PollFlags::empty())],
        Some(&Timespec::default()),
    ) == Ok(1)
}
