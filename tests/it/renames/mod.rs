//! Renamed groups and operations.
