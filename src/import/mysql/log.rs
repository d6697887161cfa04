//! The entries of a slow log or a general log, as MySQL, Percona Server and MariaDB write them.

use memchr::memmem;

use crate::import::lines::{Line, append};

/// What a general log calls a client's requests. Only these begin an entry, so that few lines of a
/// statement can pass for one.
#[rustfmt::skip]
const COMMANDS: [&str; 30] = [
    "Query", "Execute", "Prepare", "Close stmt", "Reset stmt", "Long Data", "Fetch", "Connect",
    "Quit", "Init DB", "Change user", "Reset Connection", "Reset connection", "Ping", "Field List",
    "Statistics", "Set option", "Processlist", "Kill", "Refresh", "Debug", "Shutdown",
    "Binlog Dump", "Binlog Dump GTID", "Connect Out", "Register Slave", "Register Replica",
    "Bulk_execute", "clone", "Error",
];

#[derive(Default)]
pub(super) struct Entry {
    pub connection: u64,
    /// As [`COMMANDS`] has it. Empty for lines that belong to no entry.
    pub command: &'static str,
    pub text: Vec<u8>,
    /// Only in a slow log, which names it when it is not that of the entry before.
    pub database: Option<String>,
    pub seconds: Option<f64>,
    pub has_failed: bool,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Whole,
    /// It is the last, and has no line end.
    Doubtful,
    CutOff,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Slow,
    General,
}

impl Format {
    pub fn of(line: &[u8]) -> Option<Self> {
        let slow = (line.starts_with(b"# User@Host: ") || line.starts_with(b"# Query_time: "))
            .then_some(Self::Slow);
        slow.or(general_entry(line).map(|_| Self::General))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Between,
    /// In the lines before a slow log's statement.
    Header,
    Text,
}

pub(super) struct Reader {
    format: Format,
    place: Place,
    entry: Entry,
}

impl Reader {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            place: Place::Between,
            entry: Entry {
                database: (format == Format::Slow).then(String::new),
                ..Entry::default()
            },
        }
    }

    pub fn line(&mut self, Line { text, is_ended }: Line, emit: &mut impl FnMut(&Entry)) {
        if banner(text).is_some() {
            return self.finish(emit);
        }
        let is_heading = || text.starts_with(b"Tcp port: ") || text.starts_with(b"Time");
        if self.place == Place::Between && (text.trim_ascii().is_empty() || is_heading()) {
            return;
        }
        match self.format {
            Format::Slow => self.slow(text, emit),
            Format::General => {
                self.general(text, emit);
                if !is_ended {
                    self.entry.ending = Ending::Doubtful;
                }
            }
        }
    }

    /// Hands over the entry in hand.
    pub fn finish(&mut self, emit: &mut impl FnMut(&Entry)) {
        let entry = &mut self.entry;
        let is_ended = || entry.text.trim_ascii_end().ends_with(b";");
        if self.format == Format::Slow && entry.command == "Query" && !is_ended() {
            entry.ending = Ending::CutOff;
        }
        if self.place != Place::Between {
            emit(entry);
        }
        entry.text.clear();
        *entry = Entry {
            text: std::mem::take(&mut entry.text),
            database: entry.database.take(),
            ..Entry::default()
        };
        self.place = Place::Between;
    }

    fn general(&mut self, line: &[u8], emit: &mut impl FnMut(&Entry)) {
        let Some((connection, command, text)) = general_entry(line) else {
            return self.text(line);
        };
        self.finish(emit);
        (self.entry.connection, self.entry.command) = (connection, command);
        self.text(text);
    }

    fn slow(&mut self, line: &[u8], emit: &mut impl FnMut(&Entry)) {
        if line.starts_with(b"# Time: ") || line.starts_with(b"# User@Host: ") {
            if self.place != Place::Header || self.entry.seconds.is_some() {
                self.finish(emit);
            }
            (self.place, self.entry.command) = (Place::Header, "Query");
        }
        let is_first = self.entry.text.is_empty();
        if let Some(name) = line
            .strip_prefix(b"# administrator command: ")
            .filter(|_| is_first)
        {
            self.entry.command =
                command(name.split(|it| *it == b';').next().unwrap_or(name)).unwrap_or("Ping");
            self.place = Place::Text;
        } else if self.place != Place::Header {
            self.text(line);
        } else if line.starts_with(b"#") {
            self.fields(&String::from_utf8_lossy(line));
        } else if let Some(name) = line
            .strip_prefix(b"use ")
            .and_then(|it| it.trim_ascii_end().strip_suffix(b";"))
        {
            self.name_database(String::from_utf8_lossy(name).trim_matches('`'));
        } else if line.starts_with(b"SET ") && memmem::find(line, b"timestamp=").is_some() {
            self.place = Place::Text;
        } else {
            self.text(line);
        }
    }

    fn fields(&mut self, line: &str) {
        let mut name = "";
        for word in line.split_ascii_whitespace() {
            match std::mem::replace(&mut name, word) {
                "Id:" | "Thread_id:" => self.entry.connection = word.parse().unwrap_or(0),
                "Query_time:" => self.entry.seconds = word.parse().ok(),
                "Errno:" | "Last_errno:" => self.entry.has_failed = word != "0",
                // Without a database, the next field's name follows.
                "Schema:" if word.ends_with(':') => self.name_database(""),
                "Schema:" => self.name_database(word),
                _ => {}
            }
        }
    }

    fn name_database(&mut self, name: &str) {
        name.clone_into(self.entry.database.get_or_insert_default());
    }

    fn text(&mut self, line: &[u8]) {
        if !self.entry.text.is_empty() {
            append(&mut self.entry.text, b"\n");
        }
        append(&mut self.entry.text, line);
        self.place = Place::Text;
    }
}

/// The version in `mysqld, Version: 8.4.2 (Source distribution). started with:`.
pub(super) fn banner(line: &[u8]) -> Option<&str> {
    let line = str::from_utf8(line.trim_ascii_end().strip_suffix(b" started with:")?).ok()?;
    let version = line.split_once(", Version: ")?.1.split(' ').next()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-+~_".contains(c);
    (version.len() < 100 && version.chars().all(is_plain)).then_some(version)
}

fn command(name: &[u8]) -> Option<&'static str> {
    COMMANDS
        .into_iter()
        .find(|known| known.as_bytes() == name.trim_ascii_end())
}

/// The connection, the command and the text. MariaDB writes the time only when the second changes.
fn general_entry(line: &[u8]) -> Option<(u64, &'static str, &[u8])> {
    let rest = line.strip_prefix(b"\t\t").or_else(|| {
        let is_time = |byte: &u8| byte.is_ascii_digit() || b"-:.+T ".contains(byte);
        let length = line.iter().take(40).position(|byte| !is_time(byte))?;
        (length >= 15 && matches!(line[length], b'Z' | b'\t')).then(|| &line[length + 1..])
    })?;
    let rest = rest.trim_ascii_start();
    let (number, rest) = rest.split_at(rest.iter().position(|byte| *byte == b' ')?);
    let mut fields = rest[1..].splitn(2, |byte| *byte == b'\t');
    let connection = str::from_utf8(number).ok()?.parse().ok()?;
    Some((
        connection,
        command(fields.next()?)?,
        fields.next().unwrap_or_default(),
    ))
}
