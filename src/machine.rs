//! Finds out what this machine is.

use crate::record::Environment;

pub(crate) fn environment() -> Environment {
    Environment {
        os: std::env::consts::OS.to_owned(),
        kernel: String::new(),
        arch: std::env::consts::ARCH.to_owned(),
        cpu_model: None,
        cores: std::thread::available_parallelism().map_or(1, |n| n.get() as u32),
        memory_bytes: None,
        filesystem: None,
        disk: None,
        debug_build: cfg!(debug_assertions),
    }
}
