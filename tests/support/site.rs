//! A web server on loopback that notes what it is asked for.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Site {
    /// `127.0.0.1:PORT`.
    pub host: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

#[derive(Clone)]
pub struct Asked {
    pub path: String,
    head: Vec<String>,
    pub body: String,
}

impl Asked {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut asked = Self { path: head.first()?.split(' ').nth(1)?.into(), head, body: String::new() };
        let length = asked.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut asked.body).ok().map(|_| asked)
    }

    pub fn method(&self) -> &str {
        self.head[0].split(' ').next().unwrap()
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut all = self.head.iter().filter_map(|line| line.split_once(": "));
        all.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

impl Site {
    /// `answer` gives the status with any headers, and the body, for a path.
    pub fn new(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + Sync + 'static) -> Self {
        Self::answering(move |asked| answer(&asked.path))
    }

    pub fn answering(answer: impl Fn(&Asked) -> (String, Vec<u8>) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { host: listener.local_addr().unwrap().to_string(), asked: Arc::default() };
        let shared = Arc::new((Arc::clone(&site.asked), answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let asked = Asked::read(&stream)?;
                    shared.0.lock().unwrap().push(asked.clone());
                    let (head, body) = shared.1(&asked);
                    stream.write_all(&[format!("HTTP/1.0 {head}\r\n\r\n").into_bytes(), body].concat()).ok()
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub fn asked(&self) -> Vec<String> {
        self.requests().into_iter().map(|asked| asked.path).collect()
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}
