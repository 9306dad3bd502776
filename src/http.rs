//! What every HTTP client and server in deskgate starts from.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

pub fn client() -> reqwest::ClientBuilder {
    prepare();
    reqwest::Client::builder().user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
}

/// Has to come before any client is built, a library's own too.
pub fn prepare() {
    // It fails only if it has been done before.
    #[expect(deprecated, reason = "the other provider is a large C build, for post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The innermost cause, which is the one that says something.
pub fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

/// Answers each request on the socket, for good.
pub async fn serve<Answer, Body>(
    socket: TcpListener,
    answer: impl Fn(Request<Incoming>) -> Answer + Clone + Send + 'static,
) where
    Answer: Future<Output = Response<Body>> + Send + 'static,
    Body: hyper::body::Body<Data = Bytes, Error = Infallible> + Send + 'static,
{
    loop {
        let Ok((stream, _)) = socket.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (_, answer) = (stream.set_nodelay(true), answer.clone());
        let service = hyper::service::service_fn(move |request| answer(request).map(Ok::<_, Infallible>));
        let mut connection = hyper::server::conn::http1::Builder::new();
        tokio::spawn(connection.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}
