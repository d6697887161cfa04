//! `twinbench import`.
