//! Turns a user's script into an operation.

use super::operation::{Arg, Operation, Pick, SqlStep};
use super::placeholders;
use super::sql::{self, TokenKind};
use crate::model::{self, Piece, Script};

pub(super) fn operation(script: &Script, prefix: &str) -> Operation {
    let operation = Operation::new(script.steps.iter().map(|s| step(s, prefix)).collect());
    if script.transaction {
        return operation.in_transaction();
    }
    operation
}

/// The statements as a server may get them: with the lowest and the highest values written in, and
/// with parameters.
pub(super) fn samples(script: &Script, prefix: &str) -> Vec<String> {
    let mut samples = Vec::new();
    for step in script.steps.iter().map(|it| step(it, prefix)) {
        samples.extend([written_in(&step, u64::min), written_in(&step, u64::max)]);
        samples.extend(placeholders::with_parameters(&step.fragments));
    }
    samples.dedup();
    samples
}

/// `pick` chooses one end of a range.
fn written_in(step: &SqlStep, pick: fn(u64, u64) -> u64) -> String {
    let mut sql = step.fragments[0].clone();
    let slots = step.args.iter().zip(placeholders::slots(&step.fragments));
    for ((arg, slot), fragment) in slots.zip(&step.fragments[1..]) {
        let value = match *arg {
            Arg::Int { low, high } => pick(low, high).to_string(),
            Arg::Payload if slot.needs_quotes() => "'payload'".to_owned(),
            Arg::Payload => "payload".to_owned(),
            _ => "1".to_owned(),
        };
        sql.extend([&value, fragment].map(String::as_str));
    }
    sql
}

/// Refuses `?` and `:name`, which an application's driver would fill in and nothing here does.
pub(super) fn check_parameters(script: &Script) -> Result<(), String> {
    for step in &script.steps {
        let sql = written_in(&self::step(step, ""), u64::min);
        let tokens: Vec<_> = sql::code(&sql).collect();
        for (at, token) in tokens.iter().enumerate() {
            let end = match tokens.get(at + 1) {
                _ if token.is("?") => token.end(),
                // After a label, the colon is followed by the block or the loop that it names.
                Some(name)
                    if token.is(":")
                        && name.start == token.end()
                        && matches!(name.kind, TokenKind::Word | TokenKind::Number)
                        && !name.is_any(&["BEGIN", "LOOP", "WHILE", "REPEAT", "FOR"]) =>
                {
                    name.end()
                }
                _ => continue,
            };
            return Err(format!(
                "has the parameter {}, which nothing fills in; write a placeholder such as \
                 ${{key}} or ${{int:1-100}}",
                &sql[token.start..end]
            ));
        }
    }
    Ok(())
}

fn step(step: &model::Step, prefix: &str) -> SqlStep {
    let (mut fragments, mut args, mut current) = (Vec::new(), Vec::new(), String::new());
    for piece in step.words.iter().flatten() {
        match piece {
            Piece::Text(text) => current.push_str(text),
            Piece::Prefix => current.push_str(prefix),
            Piece::Key => args.push(Arg::Key),
            Piece::OtherKey => args.push(Arg::OtherKey),
            &Piece::Int { low, high } => args.push(Arg::Int { low, high }),
            Piece::Payload => args.push(Arg::Payload),
        }
        if args.len() > fragments.len() {
            fragments.push(std::mem::take(&mut current));
        }
    }
    fragments.push(current);
    placeholders::trim_end(&mut fragments);
    args.truncate(fragments.len() - 1);
    SqlStep {
        fragments,
        args,
        table: Pick::Same,
        check: step.expect.clone().into(),
    }
}
