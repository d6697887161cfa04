//! A library that slows a Redis server from outside, by spinning before it waits for events.
//!
//! It is no module of the bench, which compiles it with `rustc` and loads it with `LD_PRELOAD`.
//! Work and spinning are counted in the thread's CPU time, so that the slowdown is the same on a
//! shared core and in a server that gets paused.
//!
//! `SLOW_PERCENT` of the server's work becomes a debt, which is paid once it reaches
//! `SLOW_STALL_MS`. Besides, a timer spins for `SLOW_TIMER_MS` ten times a second, busy or idle.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

unsafe extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
    fn epoll_pwait(
        fd: c_int,
        events: *mut c_void,
        most: c_int,
        timeout: c_int,
        signals: *const c_void,
    ) -> c_int;
}

const CLOCK_THREAD_CPUTIME_ID: c_int = 3;
const TIMER_PERIOD: Duration = Duration::from_millis(100);

static PERCENT: LazyLock<u32> = LazyLock::new(|| setting("SLOW_PERCENT"));
static STALL: LazyLock<Duration> = LazyLock::new(|| millis("SLOW_STALL_MS"));
static TIMER: LazyLock<Duration> = LazyLock::new(|| millis("SLOW_TIMER_MS"));

thread_local! {
    static SPUN: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static TIMER_DUE: Cell<Instant> = Cell::new(Instant::now() + TIMER_PERIOD);
}

fn setting(name: &str) -> u32 {
    let value = std::env::var(name).ok();
    value.and_then(|value| value.parse().ok()).unwrap_or(0)
}

fn millis(name: &str) -> Duration {
    Duration::from_millis(setting(name).into())
}

fn cpu_time() -> Duration {
    let mut time = [0; 2];
    // SAFETY: a `timespec` is two longs.
    unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time[0] as u64, time[1] as u32)
}

/// Spins from the CPU time `start`. Whatever it overshoots by counts as paid too.
fn spin(start: Duration, length: Duration) {
    let mut spun = Duration::ZERO;
    while spun < length {
        spun = cpu_time() - start;
    }
    SPUN.set(SPUN.get() + spun);
}

/// Runs the timer if it is due, and gives the milliseconds until it is due again. Like Redis's own
/// timers, it counts from when it ended, and does not make up for ticks that it missed.
fn run_timer() -> c_int {
    if Instant::now() >= TIMER_DUE.get() {
        spin(cpu_time(), *TIMER);
        TIMER_DUE.set(Instant::now() + TIMER_PERIOD.saturating_sub(*TIMER));
    }
    let left = TIMER_DUE.get().saturating_duration_since(Instant::now());
    left.as_micros().div_ceil(1000) as c_int
}

/// # Safety
///
/// As for the C library's function, which this replaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn epoll_wait(
    fd: c_int,
    events: *mut c_void,
    most: c_int,
    mut timeout: c_int,
) -> c_int {
    let now = cpu_time();
    let debt = ((now - SPUN.get()) * *PERCENT / 100).saturating_sub(SPUN.get());
    if debt >= *STALL {
        spin(now, debt);
    }
    if !TIMER.is_zero() {
        let left = run_timer();
        timeout = if timeout < 0 { left } else { timeout.min(left) };
    }
    // SAFETY: the arguments are the caller's, and with no signal mask this is `epoll_wait`.
    unsafe { epoll_pwait(fd, events, most, timeout, std::ptr::null()) }
}
