//! What `cargo bench` runs. The groups, and what each sweeps, are in `suites/default.toml`; set
//! `TWINBENCH_SUITE` to run another of the files there, or one of your own.

fn main() -> std::process::ExitCode {
    twinbench::Bench::new().run()
}
