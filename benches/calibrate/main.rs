//! Measures how often the gate is right, on real servers whose true difference is known.
//!
//! Every finished run is appended to a file, so a calibration can be stopped and resumed.

mod hog;
mod lab;
mod situation;
mod table;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};

use hog::Hog;
use lab::Lab;
use situation::{Run, Situation};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench calibrate --")]
struct Args {
    /// The situations to run [default: all]
    situations: Vec<Situation>,
    /// Runs of each situation, in place of the number that its requirement speaks of
    #[arg(long)]
    runs: Option<usize>,
    /// Start no run after this many minutes; 0 only prints the table so far
    #[arg(long)]
    minutes: Option<f64>,
    /// Each gate's budget. The default is about three cases' share of the gate's own
    #[arg(long, default_value = "2m")]
    budget: String,
    /// The file of finished runs; delete it to start again
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/calibrate.jsonl"))]
    results: PathBuf,
    /// Passed by Cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match calibrate(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn calibrate(args: &Args) -> Result<()> {
    let began = Instant::now();
    let mut runs = read(&args.results)?;
    let mut lab = Lab::new(&args.budget)?;
    let has_time = || (args.minutes).is_none_or(|m| began.elapsed().as_secs_f64() < m * 60.0);
    let mut more = || -> Result<()> {
        while let Some((situation, done)) = next(args, &runs).filter(|_| has_time()) {
            let hog = (done % 2 == 1).then(Hog::start);
            let run = situation.run(&mut lab, hog.is_some())?;
            let line = serde_json::to_string(&run)? + "\n";
            eprint!("{line}");
            let mut file = OpenOptions::new();
            let mut file = file.create(true).append(true).open(&args.results)?;
            file.write_all(line.as_bytes())?;
            runs.push(run);
        }
        Ok(())
    };
    let ended = more();
    print!("{}", table::markdown(&runs));
    eprintln!("the runs are in {}", args.results.display());
    ended
}

/// The situation that is least far along, so that a table cut short has some of each, and its runs.
fn next(args: &Args, runs: &[Run]) -> Option<(Situation, usize)> {
    let chosen = match args.situations.as_slice() {
        [] => Situation::value_variants(),
        named => named,
    };
    let progress = chosen.iter().map(|&situation| {
        let done = runs.iter().filter(|run| run.situation == situation).count();
        (situation, done, args.runs.unwrap_or(situation.runs()))
    });
    progress
        .filter(|(_, done, wanted)| done < wanted)
        .min_by_key(|(_, done, wanted)| done * 1000 / wanted)
        .map(|(situation, done, _)| (situation, done))
}

fn read(path: &Path) -> Result<Vec<Run>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let parse = |line| serde_json::from_str(line).map_err(|e| format!("{}: {e}", path.display()));
    let text = fs::read_to_string(path)?;
    let runs: std::result::Result<_, _> = text.lines().map(parse).collect();
    Ok(runs?)
}
