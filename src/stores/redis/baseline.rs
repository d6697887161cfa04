//! What a user's commands can leave on a throwaway server besides keys, and putting it back.

use std::collections::{BTreeMap, BTreeSet};

use redis::{Connection, RedisResult};

/// A server's settings and users before a case. Either is empty where its command is disabled.
pub(super) struct Baseline {
    settings: BTreeMap<String, Option<Vec<u8>>>,
    users: BTreeSet<Vec<u8>>,
}

impl Baseline {
    pub fn of(connection: &mut Connection) -> RedisResult<Self> {
        Ok(Self {
            settings: if_supported(connection, &["CONFIG", "GET", "*"])?,
            users: if_supported(connection, &["ACL", "USERS"])?,
        })
    }

    /// The settings that are different `now`, with the values that they had.
    pub fn changed<'a>(&'a self, now: &'a Self) -> impl Iterator<Item = (&'a String, &'a [u8])> {
        let settings = self.settings.iter();
        let changed = settings.filter(|(name, value)| now.settings.get(*name) != Some(value));
        changed.map(|(name, value)| (name, value.as_deref().unwrap_or_default()))
    }

    /// Also removes all functions and cached scripts.
    pub fn restore(&self, connection: &mut Connection) -> RedisResult<()> {
        let now = Self::of(connection)?;
        for (name, value) in self.changed(&now) {
            let mut set = redis::cmd("CONFIG");
            set.arg("SET").arg(name).arg(value).exec(connection)?;
        }
        for user in now.users.difference(&self.users) {
            let mut delete = redis::cmd("ACL");
            delete.arg("DELUSER").arg(user).exec(connection)?;
        }
        if_supported::<()>(connection, &["FUNCTION", "FLUSH"])?;
        if_supported(connection, &["SCRIPT", "FLUSH"])
    }
}

/// The reply, or the default if the server answers with an error.
fn if_supported<T: redis::FromRedisValue + Default>(
    connection: &mut Connection,
    words: &[&str],
) -> RedisResult<T> {
    match redis::cmd(words[0]).arg(&words[1..]).query(connection) {
        Err(error) if error.code().is_some() => Ok(T::default()),
        reply => reply,
    }
}
