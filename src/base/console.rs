//! Results go to standard output, progress and warnings to standard error. Unlike `println!`,
//! nothing here panics when the reader has gone away.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use super::error::{Context, Result};
use super::secret;

/// Writes `text` as it is, so free text in it must come from an error or a record, which are
/// scrubbed. A closed pipe is no error: the reader has all that it wanted.
pub(crate) fn out(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("writing to standard output"),
    }
}

/// Writes one line of progress, without any password.
pub(crate) fn note(line: impl Display) {
    let line = secret::scrub(&line.to_string());
    // One write, so that lines from the gate's two workers do not interleave.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn warn(line: impl Display) {
    note(format_args!("warning: {line}"));
}

/// Whether `stream` is a terminal whose user has not set `NO_COLOR`.
pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
