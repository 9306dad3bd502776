//! What every HTTP client in deskgate starts from.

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
    let mut text = error.to_string();
    let mut next = error.source();
    while let Some(inner) = next {
        (text, next) = (inner.to_string(), inner.source());
    }
    text
}
