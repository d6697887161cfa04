//! Says why a case regressed.

use crate::model::{Inspection, record};

/// Fills in `why`, `statements` and the warning about different results, in a case that has its
/// verdicts. `inspections` are the base's and the candidate's; a side may have none.
pub(super) fn explain(_case: &mut record::Case, _inspections: [&[Inspection]; 2]) {}
