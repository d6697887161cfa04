//! The tables that a script makes, as far as its text shows. It is enough to start a suite from;
//! anything that must be exact asks the server.

#[derive(Clone, Debug, Default)]
pub(crate) struct TableSketch {
    pub name: String,
    pub columns: Vec<ColumnSketch>,
    pub indexes: Vec<IndexSketch>,
    /// Whether the script inserts rows of its own.
    pub has_rows: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnSketch {
    pub name: String,
    /// How many values its type has, if that is few.
    pub values: Option<u64>,
    /// Whether a value that is read from it finds its row again with `=`.
    pub is_comparable: bool,
    /// The table that it refers to.
    pub parent: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct IndexSketch {
    pub name: String,
    /// An expression has an empty name.
    pub columns: Vec<String>,
    pub is_unique: bool,
}

impl TableSketch {
    pub fn column(&self, name: &str) -> Option<&ColumnSketch> {
        self.columns
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name))
    }
}
