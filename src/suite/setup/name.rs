//! What a file's name says about it, by the rules of the migration tools.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// The languages in which the tools let a migration be a program.
const PROGRAMS: [&str; 15] = [
    "go", "java", "kt", "scala", "groovy", "class", "rs", "py", "rb", "js", "ts", "php", "sh",
    "ps1", "bat",
];

/// Notes, settings and checksums, which may be named after a migration.
const COMPANIONS: [&str; 8] = ["md", "conf", "toml", "json", "yaml", "yml", "lock", "sum"];

/// Numbers of any length in their order: each one's count of digits, and its digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(Vec<(usize, String)>);

impl Version {
    /// Leading zeros do not count, and 1.0 is 1.
    fn of(text: &str) -> Self {
        let mut parts: Vec<_> = text.split(['.', '_', '-']).map(number).collect();
        while parts.last().is_some_and(|(digits, _)| *digits == 0) {
            parts.pop();
        }
        Self(parts)
    }
}

fn number(digits: &str) -> (usize, String) {
    let digits = digits.trim_start_matches('0');
    (digits.len(), digits.to_owned())
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Flyway(Flyway),
    /// `12_name.sql`, `12_name.up.sql` or `12.sql`.
    Numbered(Version),
    /// Diesel's `VERSION_name/up.sql`, with that version.
    Diesel(String),
    /// Prisma's `NAME/migration.sql`.
    Prisma,
    /// A script whose name gives it no place.
    Unversioned,
    /// A migration that is written in a programming language.
    Program,
    /// It has a migration's name, but not a script's ending.
    Misnamed,
    /// A migration that goes down, or a file that is none.
    Ignored,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flyway {
    Versioned(Version),
    Baseline(Version),
    /// With its description.
    Repeatable(String),
    /// With its event and its description.
    Callback(String, String),
}

static FLYWAY: LazyLock<Regex> = LazyLock::new(|| {
    let events = "Connect|Migrate|Repeatables|Versioned|Undo|Clean|Info|Validate|Baseline|Repair|CreateSchema";
    pattern(&format!(
        r"^(?:([VBU])([0-9]+(?:[._][0-9]+)*)|(R|createSchema|(?:before|after)(?:Each)?(?:{events})[A-Za-z]*))(?:__(.*))?$"
    ))
});

/// The numbers that a name begins with. In `1_2fa` the 2 is part of a word.
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]+(?:[._-][0-9]+)*)(?:$|[^0-9A-Za-z])|^([0-9]+)"));

static PIECES: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+)|[^0-9]+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The role of the file at `path`. `is_script` says whether it has a script's ending.
pub(super) fn role(path: &Path, is_script: bool) -> Role {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let lower = stem.to_lowercase();
    let is_note = ["readme", "license", "changelog"].contains(&&*lower);
    if is_note || lower == "down" || lower.ends_with(".down") {
        return Role::Ignored;
    }
    if !is_script {
        return other_role(path, &stem);
    }
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let folder = folder.to_string_lossy();
    match &*lower {
        "up" => Role::Diesel(folder.split('_').next().unwrap_or("").replace('-', "")),
        "migration" => Role::Prisma,
        _ => by_stem(&stem),
    }
}

fn by_stem(stem: &str) -> Role {
    if let Some(found) = FLYWAY.captures(stem) {
        let part = |at| found.get(at).map_or("", |it| it.as_str());
        let description = part(4).replace('_', " ");
        return Role::Flyway(match (part(1), part(3)) {
            ("V", _) => Flyway::Versioned(Version::of(part(2))),
            ("B", _) => Flyway::Baseline(Version::of(part(2))),
            ("U", _) => return Role::Ignored,
            (_, "R") => Flyway::Repeatable(description),
            (_, event) => Flyway::Callback(event.to_owned(), description),
        });
    }
    let digits = NUMBERED
        .captures(stem)
        .and_then(|it| it.get(1).or(it.get(2)));
    digits.map_or(Role::Unversioned, |it| {
        Role::Numbered(Version::of(it.as_str()))
    })
}

fn other_role(path: &Path, stem: &str) -> Role {
    if has_ending(path, &COMPANIONS) || stem.ends_with("_test") {
        return Role::Ignored;
    }
    match by_stem(stem) {
        Role::Unversioned | Role::Ignored => Role::Ignored,
        _ if has_ending(path, &PROGRAMS) => Role::Program,
        _ => Role::Misnamed,
    }
}

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let ending = path.extension().unwrap_or_default();
    endings.iter().any(|it| ending.eq_ignore_ascii_case(it))
}

/// A key that sorts paths by name, but the numbers in them by value.
pub(super) fn natural(path: &Path) -> impl Ord + use<> {
    let piece = |found: regex::Captures| match found.get(1) {
        Some(digits) => (String::new(), number(digits.as_str())),
        None => (found[0].to_owned(), number("")),
    };
    let text = path.with_extension("");
    let pieces = Vec::from_iter(PIECES.captures_iter(&text.to_string_lossy()).map(piece));
    (pieces, path.to_owned())
}
