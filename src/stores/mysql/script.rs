//! Turns a user's script into an operation.

use super::operation::{Arg, Operation, Pick, SqlStep};
use super::plan::StatementKind;
use crate::model::{self, Piece, Script};

pub(super) fn operation(script: &Script, prefix: &str) -> Operation {
    let operation = Operation::new(script.steps.iter().map(|s| step(s, prefix)).collect());
    if script.transaction {
        return operation.in_transaction();
    }
    operation
}

/// Whether every statement is plainly a read.
pub(crate) fn only_reads(script: &Script) -> bool {
    let steps = operation(script, "").steps;
    steps.iter().all(|step| {
        let sql = &step.fragments[0];
        StatementKind::of(sql) == StatementKind::Read || matches!(sql.as_str(), "BEGIN" | "COMMIT")
    })
}

fn step(step: &model::Step, prefix: &str) -> SqlStep {
    let mut sql = Writer::default();
    for piece in step.words.iter().flatten() {
        match piece {
            Piece::Text(text) => sql.text(text),
            Piece::Prefix => sql.text(prefix),
            Piece::Key => sql.arg(Arg::Key),
            Piece::OtherKey => sql.arg(Arg::OtherKey),
            &Piece::Int { low, high } => sql.arg(Arg::Int { low, high }),
            Piece::Payload => sql.arg(Arg::Payload),
        }
    }
    let last = sql
        .current
        .trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    sql.fragments.push(last.to_owned());
    SqlStep {
        fragments: sql.fragments,
        args: sql.args,
        table: Pick::Same,
        check: step.expect.clone().into(),
    }
}

/// Splits SQL at its placeholders. A parameter cannot stand inside a string, so `'user${key}'`
/// becomes `CONCAT('user', ?, '')`.
#[derive(Default)]
struct Writer {
    fragments: Vec<String>,
    args: Vec<Arg>,
    current: String,
    state: State,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Code,
    /// In a comment or a quoted name, until this text.
    Until(&'static str),
    /// `start` is where the string opens in the current fragment; `None` once it is in a `CONCAT`.
    Text { quote: char, start: Option<usize> },
}

impl Writer {
    fn text(&mut self, text: &str) {
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let start = Some(self.current.len());
            self.current.push(c);
            let ends = |end| self.current.ends_with(end);
            match self.state {
                State::Code if c == '\'' || c == '"' => {
                    self.state = State::Text { quote: c, start }
                }
                State::Code if c == '`' => self.state = State::Until("`"),
                State::Code if ends("/*") => self.state = State::Until("*/"),
                State::Code if c == '#' || ends("-- ") => self.state = State::Until("\n"),
                State::Until(end) if ends(end) => self.state = State::Code,
                State::Text { quote, .. }
                    if c == '\\' || (c == quote && chars.peek() == Some(&quote)) =>
                {
                    self.current.extend(chars.next());
                }
                State::Text { quote, start } if c == quote => {
                    if start.is_none() {
                        self.current.push(')');
                    }
                    self.state = State::Code;
                }
                _ => {}
            }
        }
    }

    fn arg(&mut self, arg: Arg) {
        let mut next = String::new();
        if let State::Text { quote, start } = &mut self.state {
            if let Some(start) = start.take() {
                self.current.insert_str(start, "CONCAT(");
            }
            self.current.extend([*quote, ',', ' ']);
            next.extend([',', ' ', *quote]);
        }
        self.fragments
            .push(std::mem::replace(&mut self.current, next));
        self.args.push(arg);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Expect;

    /// `@` stands for `${key}`.
    fn prepared(sql: &str) -> String {
        let pieces = sql
            .split('@')
            .flat_map(|text| [Piece::Key, Piece::Text(text.to_owned())]);
        let words = vec![pieces.skip(1).collect()];
        let expect = Expect::Hit;
        step(&model::Step { words, expect }, "").fragments.join("?")
    }

    #[test]
    fn a_placeholder_inside_a_string_is_concatenated() {
        assert_eq!(prepared("a = @ ;\n"), "a = ?");
        assert_eq!(
            prepared("a = 'u@-@' OR b = @"),
            "a = CONCAT('u', ?, '-', ?, '') OR b = ?"
        );
        assert_eq!(prepared(r"'it''s\'@'"), r"CONCAT('it''s\'', ?, '')");
        assert_eq!(
            prepared("/* it's */ `a'` = '' -- it's\n@"),
            "/* it's */ `a'` = '' -- it's\n?"
        );
    }
}
