//! The names that a case had before its group or operations were renamed.

#[derive(Clone, Debug, Default)]
pub(crate) struct Renames {}
