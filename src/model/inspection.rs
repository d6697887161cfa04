//! What one side of a gate finds out about a case's statements, off the clock.

use serde::{Deserialize, Serialize};

/// One of the user's statements or commands, or a built-in one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Inspection {
    /// The operation, or the member of the mix, that it belongs to.
    pub member: String,
    pub text: String,
}
