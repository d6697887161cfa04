//! `twinbench sysbench`: sysbench's arguments and output, on our engine and statements.

mod bulk;
mod destination;
mod flags;
mod options;
mod output;
mod run;
mod tables;
mod target;

use std::ffi::OsString;

use crate::base::console;
use crate::base::error::Result;
use crate::base::rerun::Rerun;
use crate::stores::mysql::Oltp;
use destination::Output;
use flags::Flags;
use options::{Command, Options};
use target::Target;

/// `args` are the words after `twinbench sysbench`.
pub(crate) fn run(args: Vec<OsString>) -> Result<()> {
    let wants_help = args.is_empty();
    let flags = Flags::parse(args)?;
    if wants_help || flags.switch("help")? || flags.words.last().is_some_and(|w| w == "help") {
        return console::out(flags::help(&Oltp::ALL.map(|(name, _)| name)));
    }
    if flags.switch("version")? {
        return console::out(output::banner());
    }
    let options = Options::read(&flags)?;
    let mut target = match options.throwaway {
        true => Target::start(&flags)?,
        false => Target::reach(&flags)?,
    };
    let (endpoint, output) = (&target.endpoints[0], options.output());
    output.line(output::banner())?;
    if options.throwaway && matches!(options.command, Command::Run | Command::Prewarm) {
        tables::prepare(&options, endpoint, Output::Progress)?;
    }
    match options.command {
        Command::Prepare => tables::prepare(&options, endpoint, output),
        Command::Prewarm => tables::prewarm(&options, endpoint, output),
        Command::Cleanup => tables::cleanup(&options, endpoint, output),
        Command::Run => run::run(&options, &mut target, rerun(&flags)),
    }
}

fn rerun(flags: &Flags) -> String {
    let add = |command: Rerun, word: String| match word.split_once('=') {
        Some((name, value)) if name.starts_with("--") => command.assign(name, value),
        _ => command.arg(&word),
    };
    flags
        .without_password()
        .fold(Rerun::default().raw("twinbench sysbench"), add)
        .to_string()
}
