//! A group's set-up script. It may be gigabytes long, so it is read as a stream.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use crate::base::text::digest;

/// The longest script whose lines a gate compares.
const OUTLINE_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug)]
pub(crate) struct SetupScript {
    /// As the suite wrote it.
    pub name: String,
    pub content: Content,
    /// Equal for two scripts exactly when they have the same bytes.
    pub digest: String,
    /// Whether it has `${key}` or `${keys}`, and `${payload}`.
    pub uses_keys: bool,
    pub uses_payload: bool,
    pub is_blank: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// An absolute path.
    File(PathBuf),
    Text(Arc<[u8]>),
}

impl SetupScript {
    /// Reads the script through once.
    pub fn new(name: String, content: Content) -> io::Result<Self> {
        let mut script = Self {
            name,
            content,
            digest: String::new(),
            uses_keys: false,
            uses_payload: false,
            is_blank: true,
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

    /// Its bytes as they are, without a byte-order mark. UTF-16 with one comes as UTF-8.
    pub fn open(&self) -> io::Result<impl BufRead + Send + use<>> {
        let bytes: Box<dyn Read + Send> = match &self.content {
            Content::File(path) => Box::new(File::open(path)?),
            Content::Text(text) => Box::new(Cursor::new(Arc::clone(text))),
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(BufReader::with_capacity(1 << 16, decoded))
    }

    /// Text by which a gate can show how two scripts differ: all of a short one, and the start and
    /// the digest of a long one.
    pub fn outline(&self) -> String {
        let mut start = Vec::new();
        let read = self
            .open()
            .and_then(|it| it.take(OUTLINE_BYTES).read_to_end(&mut start));
        let text = String::from_utf8_lossy(&start).replace("\r\n", "\n");
        match read {
            Ok(bytes) if (bytes as u64) < OUTLINE_BYTES => text,
            _ => format!("(a script with the digest {})\n{text}", self.digest),
        }
    }

    pub fn text(&self) -> String {
        let text = self.open().and_then(io::read_to_string);
        text.unwrap_or_default().replace("\r\n", "\n")
    }
}
