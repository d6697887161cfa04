//! Tests of the suite reader.
