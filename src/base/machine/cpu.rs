//! CPU time of the calling thread and of another process.

use std::fs;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub(crate) fn of_this_thread() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Reads the CPU time of a process on this machine, in the kernel's ticks (usually 10 ms).
#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuClock {
    pub pid: u32,
}

impl CpuClock {
    /// Looks through wrappers such as `tini` or a script without `exec`, which have one thread and
    /// one child. Both servers have several threads.
    pub fn of(mut pid: u32) -> Self {
        let wrapped = |pid: u32| {
            let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.count();
            let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
            children.trim().parse().ok().filter(|_| threads == 1)
        };
        while let Some(child) = wrapped(pid) {
            pid = child;
        }
        Self { pid }
    }

    /// `None` where there is no `/proc`, or the process has gone.
    pub fn read(self) -> Option<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.pid)).ok()?;
        // The process's name may hold anything, so fields count from its closing bracket. These
        // four are user and system time, then the same of finished children (Redis forks to save).
        let fields = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
        let ticks: u64 = fields.map(|f| f.parse::<u64>().ok()).sum::<Option<_>>()?;
        let per_second = rustix::param::clock_ticks_per_second();
        Some(Duration::from_secs_f64(ticks as f64 / per_second as f64))
    }
}
