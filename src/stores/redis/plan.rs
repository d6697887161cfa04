//! What each client sends: a weighted mix of commands with placeholders, and their checks.

use std::io::Write;

use super::Check;
use super::advice::with_padding_hint;
use crate::base::error::Error;
use crate::load::{Draws, Sampler, filler};
use crate::model::{Piece, Script, Step, Template};

/// As wide as `redis-benchmark` writes its random numbers.
const KEY_DIGITS: usize = 12;

pub(crate) struct Plan {
    pub(super) members: Vec<Member>,
    pub(super) weights: Vec<u32>,
    keys: Keys,
}

/// The numbers that key placeholders stand for.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub sampler: Sampler,
    /// The lowest number.
    pub first: u64,
}

/// One operation.
#[derive(Clone)]
pub(crate) struct Member {
    pub commands: Vec<Vec<Word>>,
    /// One for each reply.
    pub checks: Vec<Check>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// All commands in one write.
    Pipelined,
    /// Each command waits for the reply to the one before.
    InTurn,
    /// As a line of text rather than an array.
    Inline,
}

/// One argument of a command.
pub(crate) type Word = Vec<Part>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Bytes(Vec<u8>),
    /// The operation's key.
    Key,
    /// A key drawn afresh.
    OtherKey,
    Int {
        low: u64,
        high: u64,
    },
    /// The first bytes of a payload, which differ at each use.
    Stamp(usize),
}

impl Plan {
    pub fn new(mix: Vec<(u32, Member)>, keys: Keys) -> Self {
        let (weights, members) = mix.into_iter().unzip();
        Self {
            members,
            weights,
            keys,
        }
    }

    pub(super) fn chooser(&self, seed: u64, client: u32) -> Chooser {
        Chooser::new(self.keys, seed, client)
    }

    /// Adds to an error of the server's what this plan may have to do with it.
    #[cold]
    pub(super) fn explain(&self, error: Error) -> Error {
        let mut commands = self.members.iter().flat_map(|member| &member.commands);
        // Only a suite's keys, which count from one, are written `${key}`.
        with_padding_hint(
            error,
            self.keys.first == 1 && commands.any(|words| has_bare_key(words)),
        )
    }

    /// Whether every operation has the same bytes in the same places, placeholders aside.
    pub(super) fn has_one_layout(&self) -> bool {
        matches!(&self.members[..], [only] if only.parts().all(|part| part.width().is_some()))
    }
}

impl Member {
    pub(super) fn of_script(script: &Script, prefix: &str, payload: u64) -> Self {
        let steps = script.steps.iter();
        let mut commands: Vec<_> = steps
            .clone()
            .map(|s| command(&s.words, prefix, payload))
            .collect();
        let check = |(step, words): (&Step, &Vec<Word>)| {
            let check = Check::of(&step.expect, payload);
            match words.first().map(Vec::as_slice) {
                Some([Part::Bytes(name)]) => check.for_command(name),
                _ => check,
            }
        };
        let mut checks: Vec<_> = steps.zip(&commands).map(check).collect();
        if script.transaction {
            let count = commands.len();
            commands.insert(0, vec![vec![Part::Bytes(b"MULTI".into())]]);
            commands.push(vec![vec![Part::Bytes(b"EXEC".into())]]);
            // MULTI answers OK, and each command QUEUED.
            let opening = vec![Check::Any; count + 1];
            checks = [opening, vec![Check::Exec(count as u64)], checks].concat();
        }
        Self {
            commands,
            checks,
            style: Style::Pipelined,
        }
    }

    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.commands.iter().flatten().flatten()
    }

    pub(super) fn has_key(&self) -> bool {
        self.parts().any(|part| matches!(part, Part::Key))
    }
}

/// Fills in what is the same for every use of a command.
pub(super) fn command(words: &[Template], prefix: &str, payload: u64) -> Vec<Word> {
    words
        .iter()
        .map(|pieces| word(pieces, prefix, payload))
        .collect()
}

pub(super) fn word(pieces: &[Piece], prefix: &str, payload: u64) -> Word {
    let parts = |piece: &Piece| match piece {
        Piece::Text(text) => vec![Part::Bytes(text.as_bytes().to_vec())],
        Piece::Prefix => vec![Part::Bytes(prefix.as_bytes().to_vec())],
        Piece::Key => vec![Part::Key],
        Piece::OtherKey => vec![Part::OtherKey],
        &Piece::Int { low, high } => vec![Part::Int { low, high }],
        Piece::Payload => {
            let stamp = (payload as usize).min(8);
            vec![
                Part::Stamp(stamp),
                Part::Bytes(filler(payload as usize).split_off(stamp)),
            ]
        }
    };
    pieces.iter().flat_map(parts).collect()
}

/// Whether an argument is made of nothing but a key's digits, and so may be meant as a number.
pub(super) fn has_bare_key(words: &[Word]) -> bool {
    let is_key = |part: &Part| matches!(part, Part::Key | Part::OtherKey);
    let is_sign = |part: &Part| matches!(part, Part::Bytes(bytes) if bytes == b"-");
    let is_bare = |word: &Word| {
        word.iter().any(is_key) && word.iter().all(|part| is_key(part) || is_sign(part))
    };
    words.iter().any(is_bare)
}

impl Part {
    /// `None` if it varies from one use to the next.
    pub(super) fn width(&self) -> Option<usize> {
        let digits = |number: u64| number.checked_ilog10().unwrap_or(0) as usize + 1;
        match *self {
            Self::Bytes(ref bytes) => Some(bytes.len()),
            Self::Key | Self::OtherKey => Some(KEY_DIGITS),
            Self::Int { low, high } => (digits(low) == digits(high)).then(|| digits(low)),
            Self::Stamp(width) => Some(width),
        }
    }
}

/// Gives one client's placeholders their values.
pub(super) struct Chooser {
    pub draws: Draws,
    first: u64,
    /// The current operation's key.
    pub key: u64,
}

impl Chooser {
    pub fn new(keys: Keys, seed: u64, client: u32) -> Self {
        let draws = Draws::new(seed, client, keys.sampler);
        Self {
            draws,
            first: keys.first,
            key: keys.first,
        }
    }

    /// Chooses the next operation and its key.
    pub fn next<'a>(&mut self, plan: &'a Plan) -> (usize, &'a Member) {
        let index = self.draws.member(&plan.weights);
        let member = &plan.members[index];
        if member.has_key() {
            self.next_key();
        }
        (index, member)
    }

    #[inline]
    pub fn next_key(&mut self) {
        self.key = self.draws.key() + self.first;
    }

    pub fn append(&mut self, part: &Part, out: &mut Vec<u8>) {
        let start = out.len();
        match (part, part.width()) {
            (Part::Bytes(bytes), _) => out.extend_from_slice(bytes),
            (&Part::Int { low, high }, None) => drop(write!(out, "{}", self.draws.int(low, high))),
            (_, width) => {
                out.resize(start + width.unwrap_or_default(), 0);
                self.overwrite(part, &mut out[start..]);
            }
        }
    }

    /// Gives a placeholder of fixed width a new value in `place`.
    #[inline]
    pub fn overwrite(&mut self, part: &Part, place: &mut [u8]) {
        let number = match *part {
            Part::Bytes(_) => return,
            Part::Stamp(_) => return self.draws.stamp(place),
            Part::Key => self.key,
            Part::OtherKey => self.draws.key() + self.first,
            Part::Int { low, high } => self.draws.int(low, high),
        };
        write_padded(number, place);
    }

    /// `words` as a command of the `redis` crate.
    pub fn command(&mut self, words: &[Word]) -> redis::Cmd {
        let (mut cmd, mut argument) = (redis::Cmd::new(), Vec::new());
        for word in words {
            argument.clear();
            word.iter()
                .for_each(|part| self.append(part, &mut argument));
            cmd.arg(&argument[..]);
        }
        cmd
    }
}

/// Four digits at a time, which do not wait for each other's divisions.
#[inline]
fn write_padded(mut number: u64, place: &mut [u8]) {
    let (leading, groups) = place.as_rchunks_mut();
    for group in groups.iter_mut().rev() {
        let four = (number % 10_000) as u32;
        *group = [1000, 100, 10, 1].map(|unit| b'0' + (four / unit % 10) as u8);
        number /= 10_000;
    }
    for digit in leading.iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_padded_to_any_width() {
        for width in 1..=20 {
            let longest = 12_345_678_909_876_543_210 / 10u64.pow(20 - width as u32);
            for number in [0, 7, longest] {
                let mut place = vec![b'x'; width];
                super::write_padded(number, &mut place);
                assert_eq!(place, format!("{number:0width$}").as_bytes());
            }
        }
    }
}
