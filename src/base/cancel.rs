//! Ctrl-C, SIGTERM and SIGHUP become a flag that long-running work polls, so that the stack unwinds
//! normally and every server is removed by its owner's `Drop`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::error::{Context, Error, Result};
use super::machine;

/// How often a waiting thread looks at the flag.
pub(crate) const POLL: Duration = Duration::from_millis(50);

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(crate) fn install() -> Result<()> {
    let hang_up = (!is_under_nohup()).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))
            .context("installing a signal handler")?;
    }
    Ok(())
}

/// Whether SIGHUP is ignored. Without `/proc` the answer is no.
fn is_under_nohup() -> bool {
    let mask = machine::field("/proc/self/status", "SigIgn", ':');
    let mask = mask.and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}

pub(crate) fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

pub(crate) fn check() -> Result<()> {
    if requested() {
        return Err(Error::cancelled());
    }
    Ok(())
}

pub(crate) fn sleep(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(left.min(POLL));
    }
    check()
}

/// Runs a call that blocks and cannot poll the flag on a thread of its own, and walks away from it
/// when a signal arrives.
pub(crate) fn abandonable<T: Send + 'static>(
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(call())))
        .context("starting a thread")?;
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => check()?,
            Err(RecvTimeoutError::Disconnected) => return Err(Error::failed("a thread panicked")),
        }
    }
}
