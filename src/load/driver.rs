//! What a store implements to be measured.

use std::time::Instant;

use super::{Feed, Outcome};
use crate::cancel;
use crate::error::Result;

/// One thread's worth of clients.
pub(crate) trait Driver: Send {
    /// Sends batches until the feed has no more for any of its clients, and awaits every reply.
    fn drive(&mut self, feed: &Feed) -> Result<()>;
}

/// A client whose calls block, so that it needs a thread of its own.
pub(crate) trait Client: Send {
    /// Draws keys and builds a batch of `size` operations. Not part of the batch's latency.
    fn prepare(&mut self, _size: u32) {}

    /// Sends the batch, then reads and checks every reply.
    fn execute(&mut self, size: u32) -> Result<Outcome>;
}

/// Drives one blocking client. `number` counts the workload's clients from zero.
pub(crate) struct Blocking<C> {
    number: u32,
    client: C,
}

impl<C: Client + 'static> Blocking<C> {
    /// One driver for each client, numbered in order.
    pub fn all(clients: impl IntoIterator<Item = C>) -> Vec<Box<dyn Driver>> {
        let driver = |(number, client)| Box::new(Self { number, client }) as Box<dyn Driver>;
        (0..).zip(clients).map(driver).collect()
    }
}

impl<C: Client> Driver for Blocking<C> {
    fn drive(&mut self, feed: &Feed) -> Result<()> {
        let mut next = feed.first(self.number);
        while let Some(ticket) = next {
            self.client.prepare(ticket.size);
            while let Some(wait) = ticket
                .due
                .and_then(|due| due.checked_duration_since(Instant::now()))
            {
                if feed.aborted() {
                    return Ok(());
                }
                std::thread::sleep(wait.min(cancel::POLL));
            }
            let sent = Instant::now();
            let outcome = self.client.execute(ticket.size)?;
            next = feed.next(self.number, ticket, sent, outcome);
        }
        Ok(())
    }
}

/// Work on a case's data that is kept off the clock.
pub(crate) trait Upkeep: Send {
    /// For an operation that drains or grows its data: how many may run between two resets. It
    /// should allow many rounds of every client.
    fn capacity(&self) -> Option<u64> {
        None
    }

    /// Puts the data back as it was when the case was opened.
    fn reset(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once, after the clients have gone, also after a failure or a signal. Leaves the
    /// server so that the next case cannot tell that this one ran.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct NoUpkeep;

impl Upkeep for NoUpkeep {}
