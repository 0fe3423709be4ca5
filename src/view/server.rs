//! Serves the live page on loopback. No data from a client reaches a mission.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::live::{LiveHistory, STREAM_PERIOD, StreamCursor};
use super::page::render_page;

/// The number of consecutive ports to try. Each robot on a machine takes the next free one.
const PORT_COUNT: u16 = 32;
const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// A client that blocks for this long is disconnected. Its browser will reconnect.
const IO_TIMEOUT: Duration = Duration::from_secs(5);
const HEADERS: &str = "Cache-Control: no-store\r\nConnection: close\r\n\
    X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n";

/// Serves `live` until the process exits, on `port` or the first free port after it. Returns the
/// bound address.
pub fn serve(port: u16, live: LiveHistory) -> io::Result<SocketAddr> {
    let ports = port..=port.saturating_add(PORT_COUNT - 1);
    let addresses: Vec<SocketAddr> = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
    let listener = TcpListener::bind(&*addresses)?;
    let (address, live) = (listener.local_addr()?, Arc::new(live));
    thread::Builder::new().spawn(move || {
        for connection in listener.incoming() {
            match connection {
                Ok(_) if Arc::strong_count(&live) > MAX_CONNECTIONS => {}
                Ok(connection) => {
                    let live = live.clone();
                    _ = thread::Builder::new().spawn(move || handle_connection(connection, &live));
                }
                Err(_) => thread::sleep(STREAM_PERIOD),
            }
        }
    })?;
    Ok(address)
}

fn handle_connection(mut connection: TcpStream, live: &LiveHistory) -> io::Result<()> {
    connection.set_read_timeout(Some(IO_TIMEOUT))?;
    connection.set_write_timeout(Some(IO_TIMEOUT))?;
    connection.set_nodelay(true)?;
    let path = read_request(&mut connection)?;
    let mut respond = |status: &str, content: &str, body: &str| {
        let content = format!("Content-Type: text/{content}; charset=utf-8");
        connection
            .write_all(format!("HTTP/1.1 {status}\r\n{HEADERS}{content}\r\n\r\n{body}").as_bytes())
    };
    match path.as_deref() {
        Ok("/") => respond("200 OK", "html", &render_page("")),
        Ok("/story") => {
            respond("200 OK", "event-stream", "retry: 1000\n\n")?;
            stream_updates(connection, live)
        }
        Ok(_) => respond("404 Not Found", "plain", "404 Not Found\n"),
        Err(status) => respond(status, "plain", &format!("{status}\n")),
    }
}

/// Reads a request, and returns its path or the HTTP status that rejects it.
fn read_request(connection: &mut TcpStream) -> io::Result<Result<String, &'static str>> {
    let (mut bytes, mut length, start) = (vec![0; MAX_REQUEST_BYTES], 0, Instant::now());
    loop {
        let count = connection.read(&mut bytes[length..])?;
        length += count;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(httparse::Status::Complete(_)) => return Ok(validate_request(&request)),
            Ok(httparse::Status::Partial) if count > 0 && start.elapsed() < IO_TIMEOUT => {}
            _ => return Ok(Err("400 Bad Request")),
        }
    }
}

/// Returns the request's path, or an error status. A cross-site request is detected by its Origin,
/// and DNS rebinding by its Host. Any port is accepted, because a tunnel may use a different one.
fn validate_request(request: &httparse::Request) -> Result<String, &'static str> {
    let get_header = |name: &str| {
        let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).to_ascii_lowercase())
    };
    let host = get_header("host").unwrap_or_default();
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(&*host, |(name, _)| name);
    if !matches!(name, "localhost" | "127.0.0.1" | "[::1]")
        || get_header("origin").is_some_and(|origin| origin != format!("http://{host}"))
    {
        return Err("403 Forbidden");
    }
    if request.method != Some("GET") {
        return Err("405 Method Not Allowed");
    }
    Ok(request.path.unwrap_or_default().split('?').next().unwrap_or_default().into())
}

/// Sends server-sent events until a write fails. The history's lock is never held during a write.
fn stream_updates(mut connection: TcpStream, live: &LiveHistory) -> io::Result<()> {
    let mut cursor = StreamCursor::default();
    loop {
        connection.write_all(live.format_events(&mut cursor).as_bytes())?;
        thread::sleep(STREAM_PERIOD);
    }
}
