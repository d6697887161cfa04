//! Fills MySQL with sysbench's tables.
