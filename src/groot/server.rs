//! A ZeroMQ REP socket, with a thread for each client. No data from a client reaches a mission.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use omq_proto::message::Message;
use omq_proto::proto::{Connection, ConnectionConfig, Role, SocketType};

const MAX_CONNECTIONS: usize = 16;
const MAX_REQUEST_BYTES: usize = 64 << 10;
/// A client that is silent or blocks for this long is disconnected. ZeroMQ reconnects by itself.
const IO_TIMEOUT: Duration = Duration::from_secs(60);
const ACCEPT_RETRY_PERIOD: Duration = Duration::from_millis(100);

/// Maps the frames of a request to those of its reply.
type RequestHandler = dyn Fn(&[&[u8]]) -> Vec<Vec<u8>> + Send + Sync;

/// Serves `handler` on `address` until the process exits. Returns the bound address.
pub(super) fn serve(address: SocketAddr, handler: Arc<RequestHandler>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let address = listener.local_addr()?;
    thread::Builder::new().spawn(move || {
        for stream in listener.incoming() {
            match stream {
                Ok(_) if Arc::strong_count(&handler) > MAX_CONNECTIONS => {}
                Ok(stream) => {
                    let handler = handler.clone();
                    _ = thread::Builder::new().spawn(move || _ = serve_client(stream, &*handler));
                }
                Err(_) => thread::sleep(ACCEPT_RETRY_PERIOD),
            }
        }
    })?;
    Ok(address)
}

fn serve_client(mut stream: TcpStream, handler: &RequestHandler) -> Result<(), Box<dyn Error>> {
    stream.set_read_timeout(Some(IO_TIMEOUT))?;
    stream.set_write_timeout(Some(IO_TIMEOUT))?;
    stream.set_nodelay(true)?;
    let config = ConnectionConfig::new(Role::Server, SocketType::Rep);
    let mut connection = Connection::new(config.max_message_size(MAX_REQUEST_BYTES));
    let mut buffer = [0; 4096];
    loop {
        // Each reply is written before the next request is handled, which bounds the memory.
        let output = connection.poll_transmit();
        stream.write_all(&output)?;
        connection.advance_transmit(output.len());
        // A REP socket has no use for the peer's commands, which would otherwise accumulate.
        while connection.poll_event().is_some() {}
        match connection.poll_message() {
            Some(request) => {
                let frames: Vec<_> = (0..).map_while(|index| request.part_slice(index)).collect();
                // The envelope ends with an empty frame, and goes back unchanged.
                let delimiter = frames.iter().position(|frame| frame.is_empty());
                let (envelope, body) = frames.split_at(delimiter.ok_or("no envelope")? + 1);
                let reply = envelope.iter().map(|frame| frame.to_vec()).chain(handler(body));
                connection.send_message(&Message::multipart(reply))?;
            }
            None => match stream.read(&mut buffer)? {
                0 => return Ok(()),
                count => connection.handle_input(buffer[..count].to_vec().into())?,
            },
        }
    }
}
