//! Criterion prints where it likes, and panics if nobody reads. While it runs, the standard streams
//! are pointed elsewhere.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::JoinHandle;

use rustix::stdio::{dup2_stderr, dup2_stdout};

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Out,
    Err,
}

impl Stream {
    fn duplicate(self) -> io::Result<OwnedFd> {
        match self {
            Self::Out => io::stdout().as_fd().try_clone_to_owned(),
            Self::Err => io::stderr().as_fd().try_clone_to_owned(),
        }
    }

    fn point_at(self, target: impl AsFd) -> io::Result<()> {
        let _ = io::stdout().flush();
        Ok(match self {
            Self::Out => dup2_stdout(target),
            Self::Err => dup2_stderr(target),
        }?)
    }
}

/// Dropping it puts the stream back.
pub(super) struct Redirect {
    stream: Stream,
    original: OwnedFd,
    relay: Option<JoinHandle<()>>,
}

impl Redirect {
    fn to(stream: Stream, target: impl AsFd) -> io::Result<Self> {
        let original = stream.duplicate()?;
        stream.point_at(target)?;
        Ok(Self {
            stream,
            original,
            relay: None,
        })
    }

    pub fn silence(stream: Stream) -> io::Result<Self> {
        Self::to(stream, File::options().write(true).open("/dev/null")?)
    }

    /// Makes writes succeed whatever becomes of the reader: they go into a pipe whose far end passes
    /// them on and ignores errors. A terminal is left alone, for the sake of progress bars.
    pub fn shield(stream: Stream) -> io::Result<Self> {
        let mut destination = File::from(stream.duplicate()?);
        if destination.is_terminal() {
            return Self::to(stream, destination);
        }
        let (mut reader, writer) = io::pipe()?;
        let relay = std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let _ = destination.write_all(&buffer[..count]);
            }
        })?;
        let mut redirect = Self::to(stream, writer)?;
        redirect.relay = Some(relay);
        Ok(redirect)
    }
}

impl Drop for Redirect {
    fn drop(&mut self) {
        // This closes the pipe, which ends the relay once it has passed on the rest.
        if self.stream.point_at(&self.original).is_ok() {
            let _ = self.relay.take().map(JoinHandle::join);
        }
    }
}
