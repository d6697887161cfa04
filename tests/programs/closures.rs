//! The bench target of `tests/it/bench_target.rs`: closures that fail, and one that sleeps.

use std::process::ExitCode;
use std::time::Duration;

use twinbench::{Bench, Input};

fn main() -> ExitCode {
    let connect = |url: &str| Ok::<_, String>(url.to_owned());
    let milliseconds = std::env::var("NAP_MS").map_or(1, |it| it.parse().unwrap());
    let nap = move |_: &mut String, _: &mut Input| {
        std::thread::sleep(Duration::from_millis(milliseconds));
        Ok::<_, String>(())
    };
    if std::path::Path::new("twinbench.toml").exists() {
        return Bench::new().run();
    }
    Bench::new()
        .redis_setup("PING")
        .redis("naps", connect, nap)
        .redis("fails", connect, |url, _| {
            Err::<(), _>(format!("no luck at {url}"))
        })
        .redis("panics", connect, |url, _| -> Result<(), String> {
            panic!("at {url}")
        })
        .redis(
            "panics_early",
            |url| -> Result<String, String> { panic!("to {url}") },
            nap,
        )
        .run()
}
