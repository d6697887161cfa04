//! Sends any number of commands down one connection, and checks that none is answered with an error.

use std::collections::VecDeque;

use redis::Value;

use super::chooser::Chooser;
use super::plan::{Keys, Part, Word};
use super::scanner::{Reading, Reply};
use super::{Check, redis_error};
use crate::base::cancel;
use crate::base::error::{Error, Result};
use crate::load::filler;
use crate::model::Distribution;

/// Commands are written in chunks of this size. The server works on one while the next is made.
const CHUNK_BYTES: usize = 256 << 10;

pub(super) struct Pipeline {
    connection: redis::Connection,
    /// The file that the commands come from, for errors.
    file: Option<String>,
    chunk: Vec<u8>,
    /// The line of each command without a reply yet. The first `sent` have been written.
    lines: VecDeque<u64>,
    sent: usize,
}

impl Pipeline {
    pub fn new(connection: redis::Connection, file: Option<&str>) -> Self {
        Self {
            connection,
            file: file.map(str::to_owned),
            chunk: Vec::new(),
            lines: VecDeque::new(),
            sent: 0,
        }
    }

    pub fn push<'a>(
        &mut self,
        line: u64,
        args: impl ExactSizeIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.header(b'*', args.len());
        for arg in args {
            self.header(b'$', arg.len());
            self.chunk.extend_from_slice(arg);
            self.chunk.extend_from_slice(b"\r\n");
        }
        self.lines.push_back(line);
        if self.chunk.len() >= CHUNK_BYTES {
            self.send()?;
        }
        Ok(())
    }

    /// Sends `words` with each key from 1 to `count`; other keys are drawn from 1 to `keys`.
    /// Payloads are the plain filler, as in MySQL.
    pub fn fill(&mut self, line: u64, mut words: Vec<Word>, count: u64, keys: u64) -> Result<()> {
        for part in words.iter_mut().flatten() {
            if let Part::Stamp(width) = *part {
                *part = Part::Bytes(filler(width));
            }
        }
        let sampler = Distribution::Uniform.over(keys);
        let mut chooser = Chooser::new(Keys { sampler, first: 1 }, 0, 0);
        let mut args = vec![Vec::new(); words.len()];
        for key in 1..=count {
            chooser.key = key;
            for (word, arg) in words.iter().zip(&mut args) {
                arg.clear();
                word.iter().for_each(|part| chooser.append(part, 0, arg));
            }
            self.push(line, args.iter().map(Vec::as_slice))?;
        }
        Ok(())
    }

    /// Sends what is left, and waits for every reply.
    pub fn finish(mut self) -> Result<()> {
        self.send()?;
        self.receive(self.sent)
    }

    fn header(&mut self, marker: u8, mut number: usize) {
        self.chunk.push(marker);
        let start = self.chunk.len();
        loop {
            self.chunk.push(b'0' + (number % 10) as u8);
            number /= 10;
            if number == 0 {
                break;
            }
        }
        self.chunk[start..].reverse();
        self.chunk.extend_from_slice(b"\r\n");
    }

    /// Writes the chunk, then reads the replies to the one before.
    fn send(&mut self) -> Result<()> {
        cancel::check()?;
        let earlier = self.sent;
        if let Some(&line) = self.lines.get(earlier) {
            let written = self.connection.send_packed_command(&self.chunk);
            written.map_err(|error| self.at(line, redis_error(error)))?;
            self.chunk.clear();
            self.sent = self.lines.len();
        }
        self.receive(earlier)
    }

    fn receive(&mut self, count: usize) -> Result<()> {
        for index in 0..count {
            let checked = match self.connection.recv_response() {
                Ok(Value::Okay | Value::Int(_)) => Ok(false),
                Ok(value) => Check::Any.is_miss(&Reply::of(&value, Reading::Summary)),
                Err(error) => Err(redis_error(error)),
            };
            checked.map_err(|error| self.at(self.lines[index], error))?;
        }
        self.lines.drain(..count);
        self.sent -= count;
        Ok(())
    }

    fn at(&self, line: u64, error: Error) -> Error {
        match &self.file {
            Some(file) => error.during(format_args!("{file}:{line}")),
            None => error,
        }
    }
}
