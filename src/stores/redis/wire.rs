//! The `wire` driver: many connections on one event loop, with one write and usually one read for
//! each batch.

use std::collections::VecDeque;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::batch::Batch;
use super::dial::dial;
use super::scanner::Scanner;
use super::{Plan, Session, redis_error};
use crate::base::cancel;
use crate::base::error::{Context, Result};
use crate::load::{Dispatcher, Driver, Outcome, Ticket};

/// Shared by a thread's connections, and small enough to stay in the core's cache.
const READ_BUFFER: usize = 256 * 1024;

pub(super) struct Wire {
    session: Session,
    poll: Poll,
    connections: Vec<Connection>,
    buffer: Box<[u8]>,
    /// Connections whose batch is not due yet, soonest first.
    waiting: VecDeque<(usize, Ticket)>,
    in_flight: usize,
}

struct Connection {
    socket: OwnedFd,
    batch: Batch,
    scanner: Scanner,
    written: usize,
    /// The batch in flight, and when its first byte was written.
    flight: Option<(Ticket, Instant)>,
}

impl Wire {
    pub fn connect(
        session: &Session,
        plan: &Arc<Plan>,
        clients: impl Iterator<Item = u32>,
    ) -> Result<Self> {
        let poll = Poll::new().map_err(redis_error)?;
        let connect = |(index, client)| {
            cancel::check()?;
            Ok(Connection {
                socket: register(poll.registry(), dial(session)?, index)?,
                batch: Batch::new(Arc::clone(plan), session.seed, client),
                scanner: Scanner::default(),
                written: 0,
                flight: None,
            })
        };
        Ok(Self {
            connections: clients.enumerate().map(connect).collect::<Result<_>>()?,
            session: session.clone(),
            poll,
            buffer: vec![0; READ_BUFFER].into(),
            waiting: VecDeque::new(),
            in_flight: 0,
        })
    }

    #[inline]
    fn accept(&mut self, index: usize, ticket: Option<Ticket>) -> Result<()> {
        let Some(ticket) = ticket else { return Ok(()) };
        let batch = &mut self.connections[index].batch;
        batch.chooser.draws.only_member = ticket.member;
        batch.renew(ticket.size as usize);
        if ticket.due.is_some() {
            self.waiting.push_back((index, ticket));
            return Ok(());
        }
        self.launch(index, ticket)
    }

    #[inline]
    fn launch(&mut self, index: usize, ticket: Ticket) -> Result<()> {
        let connection = &mut self.connections[index];
        connection.written = 0;
        connection.flight = Some((ticket, Instant::now()));
        self.in_flight += 1;
        connection.write()
    }

    /// Sends the batches that are due, and says how long it is until the next.
    fn launch_due(&mut self, dispatcher: &Dispatcher) -> Result<Option<Duration>> {
        while let Some(&(index, ticket)) = self.waiting.front() {
            if dispatcher.withdraws(ticket, Duration::ZERO) {
                self.waiting.pop_front();
                continue;
            }
            if let Some(wait) = ticket
                .due
                .and_then(|due| due.checked_duration_since(Instant::now()))
            {
                return Ok(Some(wait));
            }
            self.waiting.pop_front();
            self.launch(index, ticket)?;
        }
        Ok(None)
    }

    fn wait(&mut self, events: &mut Events, until_due: Option<Duration>) -> Result<()> {
        let mut timeout = cancel::POLL;
        if let Some(wait) = until_due {
            // epoll rounds a time-out up to milliseconds, which would count as latency. Waiting on
            // the epoll descriptor itself is exact.
            let wait = Timespec::try_from(wait.min(timeout)).context("waiting for Redis")?;
            let _ = rustix::event::poll(
                &mut [PollFd::new(self.poll.registry(), PollFlags::IN)],
                Some(&wait),
            );
            timeout = Duration::ZERO;
        }
        match self.poll.poll(events, Some(timeout)) {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => Ok(()),
            result => result.context("waiting for Redis"),
        }
    }

    #[inline]
    fn serve(&mut self, event: &mio::event::Event, dispatcher: &mut Dispatcher) -> Result<()> {
        let index = event.token().0;
        let connection = &mut self.connections[index];
        if event.is_readable() || event.is_read_closed() {
            connection.read(&mut self.buffer, event.is_read_closed())?;
        }
        let Some((ticket, sent)) = connection.flight else {
            return Ok(());
        };
        if !connection.batch.is_answered() {
            return connection.write();
        }
        connection.flight = None;
        self.in_flight -= 1;
        let outcome = Outcome {
            misses: connection.batch.misses(),
            ..Outcome::default()
        };
        let next = dispatcher.next(ticket, sent, outcome, connection.batch.members());
        if self.session.reconnect && next.is_some() {
            connection.socket = register(self.poll.registry(), dial(&self.session)?, index)?;
        }
        self.accept(index, next)
    }

    fn check_time_out(&self, last_event: Instant) -> Result<()> {
        let timeout = self.session.endpoint.timeout;
        let flights = self
            .connections
            .iter()
            .filter_map(|connection| connection.flight);
        match flights.map(|(_, sent)| sent.max(last_event)).min() {
            Some(since) if since.elapsed() > timeout => Err(redis_error(format_args!(
                "timed out: no reply for {timeout:?}"
            ))),
            _ => Ok(()),
        }
    }
}

impl Driver for Wire {
    fn drive(&mut self, dispatcher: &mut Dispatcher) -> Result<()> {
        let mut events = Events::with_capacity(self.connections.len());
        for index in 0..self.connections.len() {
            self.accept(index, dispatcher.first())?;
        }
        let mut quiet_since = None;
        while (self.in_flight > 0 || !self.waiting.is_empty()) && !dispatcher.aborted() {
            let until_due = self.launch_due(dispatcher)?;
            if self.in_flight == 0 && until_due.is_none() {
                break;
            }
            self.wait(&mut events, until_due)?;
            if events.is_empty() {
                self.check_time_out(*quiet_since.get_or_insert_with(Instant::now))?;
            } else {
                quiet_since = None;
            }
            for event in &events {
                self.serve(event, dispatcher)?;
            }
        }
        Ok(())
    }
}

/// Events are edge-triggered, so asking for both kinds once costs nothing later.
fn register(registry: &Registry, socket: OwnedFd, index: usize) -> Result<OwnedFd> {
    let interest = Interest::READABLE | Interest::WRITABLE;
    let registered = registry.register(&mut SourceFd(&socket.as_raw_fd()), Token(index), interest);
    registered.map_err(redis_error).map(|()| socket)
}

impl Connection {
    #[inline]
    fn write(&mut self) -> Result<()> {
        while let rest @ [_, ..] = &self.batch.sendable()[self.written..] {
            match send(&self.socket, rest, SendFlags::empty()) {
                Ok(count) => self.written += count,
                Err(Errno::AGAIN) => break,
                Err(Errno::INTR) => {}
                Err(error) => {
                    // A server that refuses a command and hangs up has usually said why first.
                    self.read(&mut [0; 1024], true)?;
                    return Err(redis_error(error));
                }
            }
        }
        Ok(())
    }

    /// A short read has emptied the socket and more bytes will raise a new event, so there is no
    /// need to read until it would block, unless the peer has `closed`.
    #[inline]
    fn read(&mut self, buffer: &mut [u8], closed: bool) -> Result<()> {
        loop {
            match recv(&self.socket, &mut *buffer, RecvFlags::empty()) {
                Ok((0, _)) => return Err(redis_error("the server closed the connection")),
                Ok((count, _)) => {
                    self.scanner.scan(&buffer[..count], &mut self.batch)?;
                    if count < buffer.len() && !closed {
                        return Ok(());
                    }
                }
                Err(Errno::AGAIN) => return Ok(()),
                Err(Errno::INTR) => {}
                Err(error) => return Err(redis_error(error)),
            }
        }
    }
}
