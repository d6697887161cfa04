//! The up sections of a migration that holds its own undoing, as those of dbmate and goose do.

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

/// No marker is longer, so a longer line is passed on in pieces.
const PIECE: usize = 4 << 10;

/// dbmate's markers, which may have options, and those of goose and sql-migrate.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)^--[ \t]*(?:migrate:|\+goose[ \t]+|\+migrate[ \t]+)(up|down|statementbegin|statementend)(?:\s|$)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Empties the lines of down sections, so that every other line keeps its number.
pub(crate) struct UpSections<R> {
    input: R,
    /// Stands in place of each marker, since a statement ends there even without a semicolon.
    terminator: &'static [u8],
    piece: Vec<u8>,
    /// The bytes of `piece` that have been read.
    taken: usize,
    is_mid_line: bool,
    is_down: bool,
}

impl<R: BufRead> UpSections<R> {
    pub fn new(input: R, terminator: &'static [u8]) -> Self {
        Self {
            input,
            terminator,
            piece: Vec::new(),
            taken: 0,
            is_mid_line: false,
            is_down: false,
        }
    }

    /// Reads up to and including a line's end, and returns that end.
    fn read_piece(&mut self) -> io::Result<Option<u8>> {
        self.piece.clear();
        self.taken = 0;
        while self.piece.len() < PIECE {
            let ahead = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', ahead);
            let length = end.map_or(ahead.len(), |at| at + 1);
            self.piece.extend_from_slice(&ahead[..length]);
            self.input.consume(length);
            if end.is_some() || length == 0 {
                return Ok(end.and(self.piece.last().copied()));
            }
        }
        Ok(None)
    }

    /// Whether there was another piece. What is kept of it may be nothing.
    fn advance(&mut self) -> io::Result<bool> {
        let end = self.read_piece()?;
        if self.piece.is_empty() {
            return Ok(false);
        }
        let was_mid_line = std::mem::replace(&mut self.is_mid_line, end.is_none());
        let line = self.piece.trim_ascii_start();
        let marker = (!was_mid_line && line.starts_with(b"--")).then(|| MARKER.captures(line));
        let marker = marker.flatten().map(|it| it[1].to_ascii_lowercase());
        match marker.as_deref() {
            Some(b"up") => self.is_down = false,
            Some(b"down") => self.is_down = true,
            _ => {}
        }
        if marker.is_some() || self.is_down {
            self.piece.clear();
            self.piece
                .extend(marker.map_or(&[][..], |_| self.terminator));
            self.piece.extend(end);
        }
        Ok(true)
    }
}

impl<R: BufRead> Read for UpSections<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.piece.len() && self.advance()? {}
        let length = (&self.piece[self.taken..]).read(out)?;
        self.taken += length;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_up_sections_stay_and_on_their_own_lines_wherever_the_buffer_ends() {
        let long = "x".repeat(3 * PIECE);
        for (script, expected) in [
            (
                "-- migrate:up transaction:false\r\na\r\n--migrate:down\r\nb\r\n-- migrate:up\r\nc",
                ";\r\na\r\n;\r\n\r\n;\r\nc",
            ),
            (
                "-- +goose up\r-- +goose StatementBegin\ra\r-- +goose StatementEnd\r-- +goose DOWN\rb",
                ";\r;\ra\r;\r;\r",
            ),
            (
                "a -- migrate:down\n-- migrate:downtime\nb",
                "a -- migrate:down\n-- migrate:downtime\nb",
            ),
            (
                &format!("{long}\n-- +migrate Down\n{long}\n"),
                &format!("{long}\n;\n\n"),
            ),
        ] {
            for capacity in [1, 7, 1 << 16] {
                let input = io::BufReader::with_capacity(capacity, script.as_bytes());
                let kept = io::read_to_string(UpSections::new(input, b";")).unwrap();
                assert_eq!(kept, expected);
            }
        }
    }
}
