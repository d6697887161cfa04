//! Reads a log line by line in bounded memory, from a file or a pipe.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::cancel;
use crate::base::error::{Error, Result};

/// The longest statement or command that is imported, in bytes.
pub(super) const LONGEST: usize = 1 << 20;

/// The most of a log that is looked at to tell its format. It may begin within a long entry.
const HEAD: usize = 4 << 20;

/// The first bytes of compressed files, and the programs that unpack them.
const PACKED: [(&[u8], &str); 4] = [
    (b"\x1f\x8b", "zcat"),
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"\xfd7zXZ", "xzcat"),
    (b"BZh", "bzcat"),
];

pub(super) struct Line<'a> {
    /// Without its line end. One longer than [`LONGEST`] is cut, and is still longer than that.
    pub text: &'a [u8],
    /// Whether it has a line end, which the last line of a log that was cut off lacks.
    pub is_ended: bool,
}

pub(super) struct Log {
    pub name: String,
    head: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Log {
    /// `-` is standard input. It reads ahead until it has a line of which `is_entry` is true.
    pub fn open(path: &Path, is_entry: fn(&[u8]) -> bool) -> Result<Self> {
        if path == Path::new("-") {
            return Self::of("standard input".to_owned(), io::stdin(), is_entry);
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        Self::of(name, file, is_entry)
    }

    fn of(
        name: String,
        source: impl Read + Send + 'static,
        is_entry: fn(&[u8]) -> bool,
    ) -> Result<Self> {
        let mut rest = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(source);
        let mut head = Vec::new();
        while head.len() < HEAD && !head.split(|byte| *byte == b'\n').any(is_entry) {
            let more = head.len().max(4096) as u64;
            let read = rest.by_ref().take(more).read_to_end(&mut head);
            if read.map_err(|error| unreadable(&name, &error))? == 0 {
                break;
            }
        }
        if let Some((_, program)) = PACKED.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(Error::usage(format_args!(
                "{name} is compressed; unpack it on the way: {program} FILE | twinbench import -"
            )));
        }
        let rest = Box::new(rest);
        Ok(Self { name, head, rest })
    }

    /// Its first lines.
    pub fn head(&self) -> impl Iterator<Item = &[u8]> {
        self.head.split(|byte| *byte == b'\n').map(without_return)
    }

    pub fn read(self, mut each: impl FnMut(Line)) -> Result<()> {
        let mut reader = BufReader::with_capacity(1 << 16, Cursor::new(self.head).chain(self.rest));
        let mut begun = Vec::new();
        let mut give = |text: &[u8], is_ended| {
            let text = without_return(text);
            each(Line { text, is_ended });
        };
        loop {
            cancel::check()?;
            let mut chunk = reader.fill_buf().map_err(|e| unreadable(&self.name, &e))?;
            let length = chunk.len();
            if length == 0 {
                if !begun.is_empty() {
                    give(&begun, false);
                }
                return Ok(());
            }
            while let Some(end) = memchr::memchr(b'\n', chunk) {
                if begun.is_empty() {
                    give(&chunk[..end], true);
                } else {
                    append(&mut begun, &chunk[..end]);
                    give(&begun, true);
                    begun.clear();
                }
                chunk = &chunk[end + 1..];
            }
            append(&mut begun, chunk);
            reader.consume(length);
        }
    }
}

/// Adds no more than it takes to see that `text` is too long.
pub(super) fn append(text: &mut Vec<u8>, more: &[u8]) {
    let room = (LONGEST + 1024).saturating_sub(text.len());
    text.extend_from_slice(&more[..more.len().min(room)]);
}

fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::usage(format_args!("cannot read {name}: {error}"))
}
