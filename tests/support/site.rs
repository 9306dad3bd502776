//! A web server on loopback that notes what it is asked for.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub struct Site {
    /// `127.0.0.1:PORT`.
    pub host: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `answer` gives the status with any headers, and the body, for a path.
    pub fn new(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { host: listener.local_addr().unwrap().to_string(), asked: Arc::default() };
        let (asked, answer) = (Arc::clone(&site.asked), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let Some(path) =
                    lines.collect::<Vec<_>>().first().map(|line| line.split(' ').nth(1).unwrap().to_owned())
                else {
                    continue;
                };
                asked.lock().unwrap().push(path.clone());
                let answer = Arc::clone(&answer);
                std::thread::spawn(move || {
                    let (head, body) = answer(&path);
                    stream.write_all(&[format!("HTTP/1.0 {head}\r\n\r\n").into_bytes(), body].concat())
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}
