//! Folders of migrations as set-up.
