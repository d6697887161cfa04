//! The `twinbench` program.

fn main() -> std::process::ExitCode {
    twinbench::cli_main()
}
