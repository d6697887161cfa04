//! Reads a definition from left to right.

use crate::stores::mysql::guard::PREFIX;
use crate::stores::mysql::sql::Token;

/// The tokens that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Clause<'a>(pub &'a [Token<'a>]);

impl<'a> Clause<'a> {
    /// Passes over the space-separated `words`, if they come next.
    pub fn eat(&mut self, words: &str) -> bool {
        let mut rest = self.0.iter();
        let is_next = words
            .split(' ')
            .all(|word| rest.next().is_some_and(|it| it.is(word)));
        if is_next {
            self.0 = rest.as_slice();
        }
        is_next
    }

    pub fn eat_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.eat(words))
    }

    /// Passes over `words` wherever they occur, and says whether they did.
    pub fn seek(&mut self, words: &str) -> bool {
        while !self.eat(words) {
            let [_, rest @ ..] = self.0 else { return false };
            self.0 = rest;
        }
        true
    }

    pub fn has(mut self, words: &str) -> bool {
        self.seek(words)
    }

    /// As a suite would write it.
    pub fn name(&mut self) -> Option<String> {
        self.eat_any(&["IF NOT EXISTS", "IF EXISTS"]);
        let (first, rest) = self.0.split_first()?;
        let name = String::from_utf8_lossy(first.name()?).replace(PREFIX, "${prefix}");
        self.0 = rest;
        Some(name)
    }

    /// Its parts between commas, up to the end or to a closing parenthesis, which is passed over.
    pub fn list(&mut self) -> Vec<Self> {
        let (mut parts, mut depth, mut start) = (Vec::new(), 0, 0);
        let (all, mut end) = (self.0, self.0.len());
        for (at, token) in all.iter().enumerate() {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if depth < 0 {
                end = at;
                break;
            } else if depth == 0 && token.is(",") {
                parts.push(Self(&all[start..at]));
                start = at + 1;
            }
        }
        parts.push(Self(&all[start..end]));
        self.0 = all.get(end + 1..).unwrap_or_default();
        parts
    }

    /// The names in the next parentheses; an empty one for an expression.
    pub fn columns(&mut self) -> Vec<String> {
        self.seek("(");
        let name = |mut part: Self| part.name().unwrap_or_default();
        self.list().into_iter().map(name).collect()
    }
}
