//! The cache of seeded data.
