//! Which cores a thread runs on. Only Linux lets us choose; elsewhere none is on offer.

pub(crate) use system::{allowed, pin};

#[cfg(target_os = "linux")]
mod system {
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

    /// The cores that the calling thread may use.
    pub(crate) fn allowed() -> Vec<usize> {
        let set = sched_getaffinity(None).unwrap_or_default();
        (0..CpuSet::MAX_CPU).filter(|&c| set.is_set(c)).collect()
    }

    /// Keeps the main thread of `process`, or else the calling thread, on `core` if that is allowed.
    pub(crate) fn pin(process: Option<u32>, core: usize) {
        if core < CpuSet::MAX_CPU {
            let mut set = CpuSet::new();
            set.set(core);
            let _ = sched_setaffinity(process.and_then(|pid| Pid::from_raw(pid as i32)), &set);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(crate) fn allowed() -> Vec<usize> {
        Vec::new()
    }

    pub(crate) fn pin(_: Option<u32>, _: usize) {}
}
