//! A group's set-up script. It may be gigabytes long, so it is read as a stream.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use crate::base::text::digest;
use crate::base::units::Bytes;

/// The longest script, and the longest file that one names.
const SCRIPT_BYTES: u64 = 16 << 30;

/// The most bytes of a script and its included files whose lines a gate compares.
const OUTLINE_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug)]
pub(crate) struct SetupScript {
    /// As the suite wrote it.
    pub name: String,
    pub content: Content,
    /// Where the files that it names are looked for first: the suite's folder.
    pub folder: PathBuf,
    /// Equal for two scripts exactly when they, and the files that they name, have the same bytes.
    pub digest: String,
    /// Whether it has `${key}` or `${keys}`, and `${payload}`.
    pub uses_keys: bool,
    pub uses_payload: bool,
    pub is_blank: bool,
    pub survey: Arc<Survey>,
}

/// What a store finds out by reading a script through.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// Other scripts that it runs.
    pub included: Vec<SetupScript>,
    /// Files whose rows it loads.
    pub data_files: Vec<SetupScript>,
    /// Whether it changes more than the run's own objects on the user's server.
    pub leaves_prefix: bool,
    /// Whether it defines something that makes a read change data.
    pub reads_may_write: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    File(PathBuf),
    Text(Arc<[u8]>),
}

impl Content {
    /// Its bytes as they are, without a byte-order mark. UTF-16 with one comes as UTF-8.
    pub fn open(&self) -> io::Result<impl BufRead + Send + use<>> {
        let bytes: Box<dyn Read + Send> = match self {
            Self::File(path) => Box::new(open_file(path)?),
            Self::Text(text) => Box::new(Cursor::new(Arc::clone(text))),
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(BufReader::with_capacity(1 << 16, decoded))
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::File(path) => path.parent(),
            Self::Text(_) => None,
        }
    }
}

/// A script is read more than once, which a pipe does not allow.
fn open_file(path: &Path) -> io::Result<File> {
    match fs::metadata(path)? {
        file if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        file if file.len() > SCRIPT_BYTES => Err(io::Error::other(format!(
            "it is larger than the limit of {}",
            Bytes(SCRIPT_BYTES)
        ))),
        _ => File::open(path),
    }
}

impl SetupScript {
    /// Reads the script through once.
    pub fn new(name: String, content: Content) -> io::Result<Self> {
        let mut script = Self {
            name,
            content,
            folder: PathBuf::new(),
            digest: String::new(),
            uses_keys: false,
            uses_payload: false,
            is_blank: true,
            survey: Arc::default(),
        };
        let (mut reader, mut hasher, mut window) = (script.open()?, Sha256::new(), Vec::new());
        loop {
            // The end of the last piece stays, as a placeholder may lie across two.
            let kept = window.len().min(16);
            window.drain(..window.len() - kept);
            if reader.by_ref().take(1 << 20).read_to_end(&mut window)? == 0 {
                break;
            }
            hasher.update(&window[kept..]);
            script.uses_keys |= memchr::memmem::find(&window, b"${key").is_some();
            script.uses_payload |= memchr::memmem::find(&window, b"${payload}").is_some();
            script.is_blank &= window.trim_ascii().is_empty();
        }
        script.digest = digest(hasher.finalize());
        Ok(script)
    }

    pub fn with_survey(mut self, survey: Survey) -> Self {
        for file in survey.included.iter().chain(&survey.data_files) {
            self.digest = digest(format!("{}{}", self.digest, file.digest));
        }
        self.uses_keys |= survey.included.iter().any(|file| file.uses_keys);
        self.survey = survey.into();
        self
    }

    /// See [`Content::open`].
    pub fn open(&self) -> io::Result<impl BufRead + Send + use<>> {
        self.content.open()
    }

    /// Text by which a gate can show how two scripts differ: the lines of short files, and the
    /// digests of long ones and of data.
    pub fn outline(&self) -> String {
        let by_digest = |file: &Self| format!("({} has the digest {})", file.name, file.digest);
        let (mut parts, mut room) = (Vec::new(), OUTLINE_BYTES);
        for file in std::iter::once(self).chain(&self.survey.included) {
            let mut bytes = Vec::new();
            let read = (file.open()).and_then(|it| it.take(room).read_to_end(&mut bytes));
            parts.push(match read {
                Ok(length) if (length as u64) < room => {
                    room -= length as u64;
                    let text = String::from_utf8(bytes);
                    text.map_or_else(|_| by_digest(file), |text| text.replace("\r\n", "\n"))
                }
                _ => by_digest(file),
            });
        }
        parts.extend(self.survey.data_files.iter().map(by_digest));
        parts.join("\n")
    }
}
