//! Runs a program to its end, and says what it took.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

/// Seconds, and the kernel's high-water mark of resident memory in MiB as last seen before the exit.
pub fn run(command: &mut Command) -> (f64, Option<f64>) {
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        peak = peak_mib(child.id()).or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    (start.elapsed().as_secs_f64(), peak)
}

fn peak_mib(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}
