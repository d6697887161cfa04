//! Checks a user's commands before any server starts. On the user's own server they must keep to
//! the run's prefix, since a suite that was written for a throwaway one would overwrite real data.

use super::script;
use crate::model::{Case, Piece, ServerSpec, SetupScript, Source, Template};
use crate::stores::adapter::REMEDY;

/// Commands that change no data, and so may name any key.
#[rustfmt::skip]
const READS: [&str; 38] = [
    "PING", "ECHO", "TIME", "DBSIZE", "INFO", "WAIT", "EXISTS", "TYPE", "TTL", "PTTL", "SCAN",
    "GET", "MGET", "GETRANGE", "STRLEN", "HGET", "HMGET", "HGETALL", "HEXISTS", "HLEN", "LRANGE",
    "LINDEX", "LLEN", "SMEMBERS", "SISMEMBER", "SCARD", "SRANDMEMBER", "ZRANGE", "ZREVRANGE",
    "ZRANGEBYSCORE", "ZSCORE", "ZRANK", "ZCARD", "XRANGE", "XREVRANGE", "XLEN", "EVAL_RO", "FCALL_RO",
];

pub(super) fn check_setup(setup: &SetupScript, spec: &ServerSpec) -> Result<(), String> {
    let name = &setup.name;
    let text = setup.text();
    let lines = (1..).zip(text.lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let words = script::words(&line.replace("${keys}", "1"));
        let words = words.map_err(|why| format!("{name}:{number}: {why}"))?;
        if matches!(spec.source, Source::Url(_)) && strays(&words) {
            return Err(format!("{name}:{number} has no ${{prefix}}; {REMEDY}"));
        }
    }
    Ok(())
}

pub(super) fn check_op(case: &Case) -> Result<(), String> {
    let own = matches!(case.server().source, Source::Url(_));
    match case
        .op
        .scripts()
        .find(|(_, script)| own && script.steps.iter().any(|it| strays(&it.words)))
    {
        Some((name, _)) => Err(format!("the op {name:?} lacks ${{prefix}}; {REMEDY}")),
        None => Ok(()),
    }
}

/// Whether a command may write, and names nothing of ours.
fn strays(words: &[Template]) -> bool {
    !is_read(words) && !words.iter().flatten().any(|it| *it == Piece::Prefix)
}

pub(super) fn is_read(words: &[Template]) -> bool {
    matches!(words.iter().flatten().next(), Some(Piece::Text(verb)) if READS.iter().any(|it| it.eq_ignore_ascii_case(verb)))
}
