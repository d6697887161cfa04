//! What any program needs: errors, signals, the terminal, units, git and the machine.

pub(crate) mod background;
pub(crate) mod cancel;
pub(crate) mod console;
pub(crate) mod error;
pub(crate) mod git;
pub(crate) mod machine;
pub(crate) mod panic;
pub(crate) mod quantity;
pub(crate) mod rerun;
pub(crate) mod secret;
pub(crate) mod status;
pub(crate) mod text;
pub(crate) mod units;
