//! Opens a logged-in, non-blocking socket for the `wire` driver.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::login::log_in;
use super::redis_error;
use crate::base::error::Result;
use crate::model::{Address, Endpoint};

pub(super) fn dial(session: &Session) -> Result<OwnedFd> {
    let socket = connect(session).map_err(|error| {
        redis_error(format_args!(
            "cannot connect to {}: {error}",
            session.endpoint.address
        ))
    })?;
    let mut stream = std::fs::File::from(socket);
    log_in(&session.endpoint, |command| call(&mut stream, command))?;
    if session.resp3 {
        call(&mut stream, redis::cmd("HELLO").arg(3)).map_err(redis_error)?;
    }
    rustix::io::ioctl_fionbio(&stream, true).map_err(redis_error)?;
    Ok(stream.into())
}

fn connect(session: &Session) -> io::Result<OwnedFd> {
    let timeout = session.endpoint.timeout;
    let socket = match &session.endpoint.address {
        Address::Unix(path) => OwnedFd::from(UnixStream::connect(path)?),
        Address::Tcp { host, port } => {
            let mut stream = Err(io::Error::other("the name has no address"));
            for address in (host.as_str(), *port).to_socket_addrs()? {
                stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
            }
            let stream = stream?;
            stream.set_nodelay(true)?;
            OwnedFd::from(stream)
        }
    };
    set_socket_timeout(&socket, Timeout::Recv, Some(timeout))?;
    Ok(socket)
}

fn call(stream: &mut (impl Read + Write), command: &redis::Cmd) -> redis::RedisResult<()> {
    stream.write_all(&command.get_packed_command())?;
    let reply = redis::Parser::new().parse_value(stream)?;
    reply.extract_error().map(drop)
}

/// How a workload's clients connect.
#[derive(Clone)]
pub(crate) struct Session {
    pub endpoint: Endpoint,
    pub seed: u64,
    pub resp3: bool,
    /// A new connection for each batch.
    pub reconnect: bool,
}
