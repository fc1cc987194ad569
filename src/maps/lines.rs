//! Reads a text file line by line, with errors that say where and why.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
};

/// The longest file that is read: room for a map of 32,768×32,768 tiles.
const MAX_BYTES: u64 = 1100 << 20;

/// Why a map or scenario could not be read. It prints as one line: `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct MapError {
    /// The file, if the text came from one.
    pub file: Option<PathBuf>,
    /// The line, counted from 1, if the fault lies in one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for MapError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(formatter, "{}: ", file.display())?,
            (None, Some(line)) => write!(formatter, "line {line}: ")?,
            (None, None) => {}
        }
        formatter.write_str(&self.cause)
    }
}

/// Parses a file, and names it in any error that names no other.
pub(super) fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, MapError>) -> Result<T, MapError> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        if file.metadata()?.len() > MAX_BYTES || file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(io::Error::other(format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(bytes)
    };
    let bytes = read().map_err(|error| MapError { file: Some(path.into()), line: None, cause: error.to_string() })?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| MapError { file: error.file.or(Some(path.into())), ..error })
}

/// The lines of a text that are not blank, trimmed.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}'), number: 0 }
    }

    /// An error in the line last read.
    pub fn error(&self, cause: impl Into<String>) -> MapError {
        MapError { file: None, line: Some(self.number.max(1)), cause: cause.into() }
    }

    /// The next line, which must be there.
    pub fn expect(&mut self, what: &str) -> Result<&'a str, MapError> {
        self.next().ok_or_else(|| self.error(format!("the file ends where {what} should follow")))
    }

    /// The next line as its first word, in lower case, and the rest.
    pub fn setting(&mut self, what: &str) -> Result<(String, &'a str), MapError> {
        let line = self.expect(what)?;
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        Ok((key.to_lowercase(), value.trim()))
    }

    pub fn number<T: FromStr>(&self, word: &str, what: &str) -> Result<T, MapError> {
        word.parse().map_err(|_| self.error(format!("{what} should be a number, not {}", quoted(word))))
    }
}

/// The start of some text from a file, safe to print on one line.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(30).collect::<String>())
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        while !self.rest.is_empty() {
            let end = memchr::memchr2(b'\n', b'\r', self.rest.as_bytes()).unwrap_or(self.rest.len());
            let (line, rest) = self.rest.split_at(end);
            self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
            self.number += 1;
            if !line.trim().is_empty() {
                return Some(line.trim());
            }
        }
        None
    }
}
