//! A library that slows a Redis server from outside, by spinning for a share of its busy time.
//!
//! It is no module of the bench, which compiles it with `rustc` and loads it with `LD_PRELOAD`.
//! The server is busy from one return of `epoll_wait` to its next call. `SLOW_PERCENT` of that time
//! becomes a debt, which is paid as soon as it reaches `SLOW_STALL_MS`.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

unsafe extern "C" {
    fn epoll_pwait(
        fd: c_int,
        events: *mut c_void,
        most: c_int,
        timeout: c_int,
        signals: *const c_void,
    ) -> c_int;
}

static PERCENT: LazyLock<u32> = LazyLock::new(|| setting("SLOW_PERCENT"));
static STALL: LazyLock<Duration> =
    LazyLock::new(|| Duration::from_millis(setting("SLOW_STALL_MS").into()));

thread_local! {
    static WOKE: Cell<Option<Instant>> = const { Cell::new(None) };
    static DEBT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

fn setting(name: &str) -> u32 {
    let value = std::env::var(name).ok();
    value.and_then(|value| value.parse().ok()).unwrap_or(0)
}

/// # Safety
///
/// As for the C library's function, which this replaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn epoll_wait(
    fd: c_int,
    events: *mut c_void,
    most: c_int,
    timeout: c_int,
) -> c_int {
    let now = Instant::now();
    let busy = WOKE.get().map_or(Duration::ZERO, |woke| now - woke);
    DEBT.set(DEBT.get() + busy * *PERCENT / 100);
    if DEBT.get() >= *STALL {
        let end = now + DEBT.take();
        while Instant::now() < end {
            std::hint::spin_loop();
        }
    }
    // SAFETY: the arguments are the caller's, and with no signal mask this is `epoll_wait`.
    let ready = unsafe { epoll_pwait(fd, events, most, timeout, std::ptr::null()) };
    WOKE.set(Some(Instant::now()));
    ready
}
